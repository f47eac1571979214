"""The `miniwob` package's files, cut up so that a tab can build a task without fetching any."""

import base64
import functools
import hashlib
import html
import importlib.util
import json
import mimetypes
import re
from pathlib import Path
from typing import NamedTuple

import attrs

_COMMENT_OR_SCRIPT = re.compile(r"<!--.*?-->|<script\b([^>]*)>(.*?)</script>", re.DOTALL)
_SOURCE = re.compile(r"""\bsrc=["']([^"'?]+)""")
_SHEET = re.compile(r'<link (?=[^>]*"stylesheet")[^>]*href="([^"]+)"[^>]*>')
_CSS_IMAGE = re.compile(r"""url\(["']?([\w./-]+\.(?:png|gif|jpg|svg))["']?\)""")
_IMAGE = re.compile(r'(<img\b[^>]*\bsrc=")([^"]+)')
_BUILT_ADDRESS = re.compile(r"'src', '([\w./-]+/)' \+ (\S+) \+ ?'\.png'")
_HANDLER = re.compile(r' on(?:click|change|submit)="([^"]+)"')


class _Part(NamedTuple):
    name: str
    content: str


_EMPTY = _Part("", "")


@attrs.frozen
class Page:
    """What a tab needs to build one family's page."""

    documents: list[list[str]]
    """For each document, the names of its parts in order: markup, a script, markup, and so on.

    Most tasks have one document. An airline's site is a second, inside the one that scores the
    task.
    """
    sources: dict[str, str]
    """The text of each part, by name. Families share libraries, so a tab is sent each only once."""
    size: tuple[int, int]
    """The width and height of the task's area, in pixels."""


@functools.cache
def root() -> Path:
    """Return the folder of the pages, without importing the package, which would load Selenium."""
    spec = importlib.util.find_spec("miniwob")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("No module named 'miniwob'", name="miniwob")
    return Path(spec.origin).resolve().with_name("html")


@functools.cache
def page(family: str) -> Page:
    if family.startswith("flight."):
        site = root().joinpath(*family.split("."))
        files, size = [site / "wrapper.html", site / "index.html"], (375, 667)
    else:
        files, size = [root() / "miniwob" / f"{family}.html"], (160, 210)
    documents = [_parts(file) for file in files]
    names = [[part.name for part in parts] for parts in documents]
    sources = {part.name: part.content for parts in documents for part in parts}
    return Page(names, sources, size)


@functools.cache
def handler_hashes() -> str:
    """Return the airlines' inline event handlers, as a content security policy names them."""
    files = [*root().glob("flight/*/index.html"), *root().glob("flight/*/scripts/*.js")]
    codes = {html.unescape(code) for file in files for code in _HANDLER.findall(_text(file))}
    digests = (base64.b64encode(hashlib.sha256(code.encode()).digest()) for code in sorted(codes))
    return " ".join(f"'sha256-{each.decode()}'" for each in digests)


def digest() -> str:
    """Return a hash of all the task files."""
    summed = hashlib.sha256()
    files = {file.relative_to(root()).as_posix(): file for file in root().rglob("*.*")}
    for name in sorted(files):
        if files[name].is_file():
            summed.update(name.encode() + files[name].read_bytes())
    return summed.hexdigest()


def _parts(file: Path) -> list[_Part]:
    """Cut a document at its scripts: markup, a script, markup, and so on."""
    text = _text(file)
    uses_jquery = "$" in text or "/common/special/" in text  # Some pages load it for nothing.
    parts: list[_Part] = []
    start = 0
    for script in _COMMENT_OR_SCRIPT.finditer(text):
        attributes, code = script.groups()
        if attributes is None:  # It is a comment, and any script in it is left as markup.
            continue
        markup = _markup(text[start : script.start()], file.parent)
        parts.append(_part(file / str(len(parts)), markup))
        source = _SOURCE.search(attributes)
        if not source:
            parts.append(_part(file / str(len(parts)), _with_images(code, file.parent)))
        elif "/jquery" in source[1] and not uses_jquery:
            parts.append(_EMPTY)
        else:
            parts.append(_part(file.parent / source[1], _script(file.parent / source[1])))
        start = script.end()
    parts.append(_part(file / str(len(parts)), _markup(text[start:], file.parent)))
    return parts


def _part(place: Path, content: str) -> _Part:
    """Name a part by its place: a library's own file, or a document and a number within it."""
    if not content.strip():
        return _EMPTY
    return _Part(place.relative_to(root()).as_posix(), content)


@functools.cache
def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace")


def _script(file: Path) -> str:
    """Return a script, with the list of airports that an airline's would fetch on first use."""
    airports = file.with_name("airports.json")
    if airports.exists():
        return f"{_text(file)};$miniwob.airports = {_text(airports)}"
    return _text(file)


def _markup(text: str, folder: Path) -> str:
    """Return markup with its style sheets and images inside it."""

    def inline(link: re.Match[str]) -> str:
        sheet = folder / link[1]
        return f"<style>{_steady_css(_text(sheet), sheet.parent)}</style>"

    text = _SHEET.sub(inline, _steady_css(text, folder))
    return _IMAGE.sub(lambda image: image[1] + _data_url(folder / image[2]), text)


def _steady_css(css: str, folder: Path) -> str:
    """Inline the images and turn off hover styles, either of which could move the page late."""
    css = css.replace(":hover", ":not(*)")
    return _CSS_IMAGE.sub(lambda url: f"url({_data_url(folder / url[1])})", css)


def _with_images(code: str, folder: Path) -> str:
    """Return a script with its images inlined, where it would build their addresses as it runs."""

    def look_up(address: re.Match[str]) -> str:
        images = {file.stem: _data_url(file) for file in (folder / address[1]).glob("*.png")}
        return f"'src', {json.dumps(images)}[{address[2]}]"

    return _BUILT_ADDRESS.sub(look_up, code)


@functools.cache
def _data_url(file: Path) -> str:
    content = file.read_bytes() if file.is_file() else b""
    return f"data:{mimetypes.guess_type(file.name)[0]};base64,{base64.b64encode(content).decode()}"
