"""Prompt templates. An option of type `Prompt` can be replaced by a file named in the config."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Self

import attrs

from vrl_core.contract.errors import ConfigError, suggest

if TYPE_CHECKING:
    import jinja2


@attrs.frozen
class Prompt:
    """A Jinja template, and the variables that its plugin will pass to it."""

    text: str = attrs.field(repr=False)
    variables: tuple[str, ...] = ()

    @classmethod
    def beside(cls, module_file: str, name: str, *variables: str) -> Self:
        """Read the template in the file `name`, next to the module whose `__file__` is given."""
        return cls(Path(module_file).with_name(name).read_text(encoding="utf-8"), variables)

    def replaced_by(self, text: str) -> Self:
        """Return a prompt with this text, after checking that it uses only the same variables."""
        import jinja2.meta

        try:
            used = jinja2.meta.find_undeclared_variables(_jinja().parse(text))
        except jinja2.TemplateSyntaxError as error:
            raise ConfigError(f"line {error.lineno}: {error.message}") from None
        if unknown := used - set(self.variables):
            name = min(unknown)
            raise ConfigError(f"there is no variable {name!r}. {suggest(name, self.variables)}")
        return attrs.evolve(self, text=text)

    def render(self, **values: object) -> str:
        return _compiled(self.text).render(values).rstrip("\n")


@functools.cache
def _jinja() -> "jinja2.Environment":
    import jinja2.sandbox

    return jinja2.sandbox.SandboxedEnvironment(
        undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )


@functools.cache
def _compiled(text: str) -> "jinja2.Template":
    return _jinja().from_string(text)
