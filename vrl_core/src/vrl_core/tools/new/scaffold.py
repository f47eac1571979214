"""Writes a plugin's package from the templates beside this file."""

import keyword
import re
from pathlib import Path

import jinja2

import vrl_core
from vrl_core.contract.errors import ConfigError, suggest
from vrl_core.runtime.plugins import installs
from vrl_core.runtime.plugins.registry import KINDS, Registry


def create(kind: str, name: str, folder: Path) -> Path:
    """Write the package into `folder`, and return the file that holds the plugin."""
    _check_request(kind, name, folder)
    words = re.split("[-_]", name)
    module = "_".join(["vrl", kind, *words])
    cls = "".join(word.capitalize() for word in words)
    if (
        keyword.iskeyword(cls) or hasattr(vrl_core, cls) or cls in ("Game", "Path")
    ):  # in the templates
        cls = f"My{cls}"
    source = Path("src", module, "__init__.py")
    files = {
        source: f"{kind}.py",
        Path("tests", f"test_{module}.py"): "test.py",
        Path(".gitignore"): "gitignore",
        **{Path(each): each for each in ("pyproject.toml", "study.toml", "README.md")},
    }
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    try:
        for path, template in files.items():
            text = templates.get_template(f"{template}.j2").render(
                kind=kind, name=name, module=module, package=module.replace("_", "-"), cls=cls
            )
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text, encoding="utf-8")
    except OSError as error:
        raise ConfigError(
            f"cannot write {folder}: {error.strerror}. Choose another --out."
        ) from None
    return folder / source


def _check_request(kind: str, name: str, folder: Path) -> None:
    if kind not in KINDS:
        raise ConfigError(f"there is no kind {kind!r}. {suggest(kind, KINDS)}")
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name) or len(name) > 60:
        raise ConfigError(f"{name!r} cannot name a plugin. Use a-z, 0-9 and hyphens: my-{kind}.")
    if name in (*Registry().names(kind), *installs.known(kind)):
        raise ConfigError(f"there already is a {kind} named {name!r}. Choose another name.")
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
        raise ConfigError(f"{folder} already exists. Choose another name, or another --out.")
