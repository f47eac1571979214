"""The `miniwob` package's files, cut up so that a tab can build a task without fetching any."""

import base64
import functools
import hashlib
import importlib.util
import mimetypes
import re
from pathlib import Path

import attrs

_SCRIPT = re.compile(r'<script(?: src="([^"]+)")?>(.*?)</script>', re.DOTALL)
_LINK = re.compile(r'<link rel="stylesheet"[^>]*href="([^"]+)">')
_URL = re.compile(r"""url\(["']?([\w./-]+)["']?\)""")
_SOURCE = re.compile(r'(?<=<img src=")[^"]+')


@attrs.frozen
class Page:
    parts: dict[str, list[str]]
    """The names of its "markup" (the head, with its style sheets, then the body) and "scripts"."""
    sources: dict[str, str]
    """The texts by name. A tab is sent each once, and families share the libraries among them."""


@functools.cache
def root() -> Path:
    """Found without importing the package, which would load Selenium and Gymnasium."""
    spec = importlib.util.find_spec("miniwob")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("No module named 'miniwob'", name="miniwob")
    return Path(spec.origin).resolve().with_name("html")


@functools.cache
def page(family: str) -> Page:
    folder = root() / "miniwob"
    head, _, body = _text(folder / f"{family}.html").partition("<body>")
    scripts = {
        source or f"{family}#{place}": _text(folder / source) if source else code
        for place, (source, code) in enumerate(_SCRIPT.findall(head))
    }
    head = _stilled(_SCRIPT.sub("", head).replace("</head>", ""), folder)
    head = _LINK.sub(lambda link: f"<style>{_sheet(folder / link[1])}</style>", head)
    body = _SOURCE.sub(lambda source: _data_url(folder / source[0]), body)
    markup = {f"{family} head": head, f"{family} body": f"<body>{body}"}
    return Page({"markup": list(markup), "scripts": list(scripts)}, markup | scripts)


def digest() -> str:
    """A hash of all the task files."""
    summed = hashlib.sha256()
    files = {file.relative_to(root()).as_posix(): file for file in root().rglob("*.*")}
    for name in sorted(files):
        if files[name].is_file():
            summed.update(name.encode() + files[name].read_bytes())
    return summed.hexdigest()


@functools.cache
def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8")


def _sheet(file: Path) -> str:
    return _stilled(_text(file), file.parent)


def _stilled(css: str, folder: Path) -> str:
    """A late image or a hover style would move the page at a moment that nobody controls."""
    css = css.replace(":hover", ":not(*)")
    return _URL.sub(lambda url: f"url({_data_url(folder / url[1])})", css)


@functools.cache
def _data_url(file: Path) -> str:
    content = file.read_bytes() if file.is_file() else b""
    return f"data:{mimetypes.guess_type(file.name)[0]};base64,{base64.b64encode(content).decode()}"
