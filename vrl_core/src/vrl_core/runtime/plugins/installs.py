"""Install commands for missing parts.

They always name a folder, a file or a git URL. None of vrl's names is registered on PyPI, so a
bare name there could fetch a stranger's package.
"""

import importlib.metadata
import importlib.util
import json
import sys
import tomllib
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

from vrl_core.contract.errors import ConfigError


def known(kind: str) -> dict[str, str]:
    """Return vrl's own plugins of a kind, each with the folder and the extra that provide it."""
    text = Path(__file__).with_name("install_hints.toml").read_text(encoding="utf-8")
    hints: dict[str, str] = tomllib.loads(text)[kind]
    return hints


def missing(modules: Iterable[str]) -> list[str]:
    return [name for name in modules if not importlib.util.find_spec(name.partition(".")[0])]


def require(kind: str, name: str, modules: Iterable[str]) -> None:
    """Raise `ConfigError`, with the install command, unless all the modules can be imported."""
    if absent := missing(modules):
        cure = command(known(kind)[name]) if name in known(kind) else "its README says how"
        raise ConfigError(f"the {kind} {name!r} needs {', '.join(absent)}. Install it: {cure}")


def pip() -> str:
    """Return the command that installs a package into this Python environment."""
    if missing(["pip"]):
        return f"uv pip install --python {sys.executable}"
    return f"{sys.executable} -m pip install"


def command(part: str) -> str:
    """Return the command that installs `folder[extra]` from where the core itself came from."""
    from urllib.request import url2pathname

    folder, bracket, extra = part.partition("[")
    extras = bracket + extra
    core = importlib.metadata.distribution("vrl-core")
    origin = json.loads(core.read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        url = f"git+{origin['url']}@{vcs['commit_id']}#subdirectory={folder}"
        return f'{pip()} "{folder.replace("_", "-")}{extras} @ {url}"'
    if origin.get("url", "").startswith("file:"):
        beside = Path(url2pathname(urlsplit(origin["url"]).path)).parent
        for source in (*beside.glob(f"{folder}-{core.version}-*.whl"), *beside.glob(folder)):
            editable = " -e" if origin.get("dir_info", {}).get("editable") else ""
            return f'{pip()}{editable} "{source}{extras}"'
    return f'{pip()} "./{part}" (in a clone of vrl)'
