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

import attrs

_COMMENT_OR_SCRIPT = re.compile(r"<!--.*?-->|<script\b([^>]*)>(.*?)</script>", re.DOTALL)
_SOURCE = re.compile(r"""\bsrc=["']([^"'?]+)""")
_SHEET = re.compile(r'<link (?=[^>]*"stylesheet")[^>]*href="([^"]+)"[^>]*>')
_CSS_IMAGE = re.compile(r"""url\(["']?([\w./-]+\.(?:png|gif|jpg|svg))["']?\)""")
_IMAGE = re.compile(r'(<img\b[^>]*\bsrc=")([^"]+)')
_BUILT_ADDRESS = re.compile(r"'src', '([\w./-]+/)' \+ (\S+) \+ ?'\.png'")
_HANDLER = re.compile(r' on(?:click|change|submit)="([^"]+)"')


@attrs.frozen
class Page:
    documents: list[list[str]]
    """The names of each one's parts, in order: markup, a script, markup, and so on. An airline's
    site is a second document, inside the one that sets and judges the task."""
    sources: dict[str, str]
    """The parts by name. A tab is sent each once, and families share the libraries among them."""
    size: tuple[int, int]


@functools.cache
def root() -> Path:
    """Found without importing the package, which would load Selenium and Gymnasium."""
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
    names = [[name for name, _ in parts] for parts in documents]
    return Page(names, dict(part for parts in documents for part in parts), size)


@functools.cache
def handler_hashes() -> str:
    """The airlines' inline event handlers, in the form that a content security policy allows."""
    files = [*root().glob("flight/*/index.html"), *root().glob("flight/*/scripts/*.js")]
    codes = {html.unescape(code) for file in files for code in _HANDLER.findall(_text(file))}
    digests = (base64.b64encode(hashlib.sha256(code.encode()).digest()) for code in sorted(codes))
    return " ".join(f"'sha256-{each.decode()}'" for each in digests)


def digest() -> str:
    """A hash of all the task files."""
    summed = hashlib.sha256()
    files = {file.relative_to(root()).as_posix(): file for file in root().rglob("*.*")}
    for name in sorted(files):
        if files[name].is_file():
            summed.update(name.encode() + files[name].read_bytes())
    return summed.hexdigest()


def _parts(file: Path) -> list[tuple[str, str]]:
    text, start = _text(file), 0
    parts: list[tuple[str, str]] = []

    def add(content: str, name: Path | None = None) -> None:
        place = (name or file / str(len(parts))).relative_to(root()).as_posix()
        parts.append((place if content.strip() else "", content.strip() and content))

    for script in (each for each in _COMMENT_OR_SCRIPT.finditer(text) if each[1] is not None):
        add(_markup(text[start : script.start()], file.parent))
        if source := _SOURCE.search(script[1]):
            add(_script(file.parent / source[1]), file.parent / source[1])
        else:
            add(_with_images(script[2], file.parent))
        start = script.end()
    add(_markup(text[start:], file.parent))
    if "$" not in text and "/common/special/" not in text:  # some load jQuery and never use it
        return [("", "") if "/jquery" in name else (name, content) for name, content in parts]
    return parts


@functools.cache
def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace")


def _script(file: Path) -> str:
    airports = file.with_name("airports.json")  # which the script would fetch on first use
    return _text(file) + (f";$miniwob.airports = {_text(airports)}" if airports.exists() else "")


def _markup(text: str, folder: Path) -> str:
    def inline(link: re.Match[str]) -> str:
        sheet = folder / link[1]
        return f"<style>{_stilled(_text(sheet), sheet.parent)}</style>"

    text = _SHEET.sub(inline, _stilled(text, folder))
    return _IMAGE.sub(lambda image: image[1] + _data_url(folder / image[2]), text)


def _stilled(css: str, folder: Path) -> str:
    """A late image or a hover style would move the page at a moment that nobody controls."""
    css = css.replace(":hover", ":not(*)")
    return _CSS_IMAGE.sub(lambda url: f"url({_data_url(folder / url[1])})", css)


def _with_images(code: str, folder: Path) -> str:
    """Where a script puts together the address of an image, it looks the image up instead."""

    def look_up(address: re.Match[str]) -> str:
        images = {file.stem: _data_url(file) for file in (folder / address[1]).glob("*.png")}
        return f"'src', {json.dumps(images)}[{address[2]}]"

    return _BUILT_ADDRESS.sub(look_up, code)


@functools.cache
def _data_url(file: Path) -> str:
    content = file.read_bytes() if file.is_file() else b""
    return f"data:{mimetypes.guess_type(file.name)[0]};base64,{base64.b64encode(content).decode()}"
