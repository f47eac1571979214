"""A digest of plugins' code. When it changes, a resumed run checks the new code by replay."""

import inspect
import re
import secrets
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from vrl_core.runtime.plugins.configured import Configured
from vrl_core.runtime.plugins.digests import file_digest, short_digest
from vrl_core.runtime.plugins.entry_points import is_vrls_own
from vrl_core.runtime.plugins.modules import doubtful_imports
from vrl_core.runtime.plugins.sources import is_library, sources_of

_NO_BEHAVIOUR = (
    "builtins",
    "typing",
    "abc",
    "vrl_core.contract.specs",
    "vrl_core.contract.memories",
)


class CodeDigests:
    """Makes digests of plugins' code, and reads each package only once."""

    def __init__(self) -> None:
        self._modules: dict[str, str] = {}

    def of(self, *plugins: Configured[Any]) -> str:
        """Return a digest that changes whenever these plugins might behave differently."""
        parts = [each.plugin.version for each in plugins]
        for each in plugins:
            for cls in each.plugin.cls.__mro__:
                if cls.__module__ not in _NO_BEHAVIOUR:
                    parts += self._of_class(cls)
        return short_digest(parts)

    def _of_class(self, cls: type[Any]) -> list[str]:
        module = sys.modules.get(cls.__module__)
        if module and _file_of(module):
            return [self._of_module(module)]
        return list(self._of_notebook(cls, vars(module) if module else {}))

    def _of_notebook(self, cls: type[Any], namespace: dict[str, Any]) -> Iterator[str]:
        """Yield the source of a class with no file, and of all that it uses in its notebook."""
        unread: list[Any] = [cls]
        seen: set[str] = set()
        while unread:
            try:
                source = inspect.getsource(unread.pop())
            except (OSError, TypeError):
                yield secrets.token_hex()  # With no source to compare, it is always replayed.
                return
            yield source
            for name in sorted(namespace.keys() & set(re.findall(r"\w+", source)) - seen):
                seen.add(name)
                value = namespace[name]
                module = value if isinstance(value, ModuleType) else inspect.getmodule(value)
                if module and (file := _file_of(module)):
                    if not is_library(file) and not is_vrls_own(module.__name__):
                        yield self._of_module(module)
                elif inspect.isfunction(value) or inspect.isclass(value):
                    unread.append(value)
                elif isinstance(value, str | int | float):
                    yield repr(value)

    def _of_module(self, module: ModuleType) -> str:
        top = module.__name__.partition(".")[0]
        if top not in self._modules:
            files = sources_of(module)
            contents = sorted(map(file_digest, files))
            self._modules[top] = short_digest([contents, sorted(doubtful_imports(files))])
        return self._modules[top]


def _file_of(module: ModuleType) -> Path | None:
    file = Path(getattr(module, "__file__", None) or "")
    return file if file.is_file() else None
