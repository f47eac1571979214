"""Takes out of a saved viewer what tells whose machine a run was made on.

Transcripts are the evidence, and a task may well be about a path or a web address. So they lose
only what is local: the folders, hosts and users of this machine and of the run's config, home
folders, private addresses, and the files in a traceback. Errors lose every path and address.
"""

import base64
import contextlib
import functools
import getpass
import html
import json
import re
import socket
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote, unquote

import attrs

from vrl_core.runtime.store import browsing
from vrl_core.runtime.store.reader import Run

_DIAGNOSTIC_FIELDS = {"error", "reason", "stopped", "unusable", "parts"}
_BINARY_FIELDS = {"image"}
_NOBODY_IN_PARTICULAR = {"root", "user", "admin", "guest", "runner", "ubuntu", "localhost"}
_SHORTEST_NAME = 3

_END = r"""\s"'`<>|,;()\[\]{}"""
_LETTER = rf"[^{_END}:\\/]"
_NAME = rf"{_LETTER}*[^{_END}:\\/.]"
_SLASH = r"[\\/]+"
# A folder's name may hold spaces, if a slash follows before any punctuation does.
_FOLDER = rf"{_LETTER}+(?: {_LETTER}+){{0,3}}(?=[\\/])"
_REST = rf"(?:{_SLASH}{_FOLDER})*(?:{_SLASH}{_NAME})?"
_START = r"(?:file://|(?<![\w.<\\/\]]))"
_HOME = rf"(?:/home/|/Users/|[A-Za-z]:{_SLASH}Users{_SLASH})({_FOLDER}|{_NAME})"
_URL_REST = rf"(?:[^{_END}]*[^{_END}.:])?"
_SCHEME = r"\b[a-z][a-z0-9+]{1,15}://"
_PORT = r"(?::\d+)?"
_PRIVATE_HOST = (
    r"(?:(?:127|10)\.\d{1,3}|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.\d{1,3}\.\d{1,3}"
    r"|localhost(?=[:/])|\[::1\]"
)

_TRACEBACK_FILE = re.compile(r'(?<=File ")[^"\n\\/]*[\\/][^"\n]*(?=", line )')
_ANY_PATH = re.compile(
    rf"""(?<=['"])(?:~?/|[A-Za-z]:\\)[^'"\n]+(?=['"])"""
    rf"|{_START}(?:~|[A-Za-z]:|\\)?(?=[\\/]{_LETTER}|\\\\){_REST}"
)
_ANY_ADDRESS = re.compile(
    rf"(?!file:){_SCHEME}(?:\[[0-9a-f:]+\])?{_URL_REST}"
    r"|(?<![\w.+-])[\w.+-]{1,64}@[A-Za-z][\w-]*(?:\.[\w-]+)*"
    rf"|(?<![\w.])\d{{1,3}}(?:\.\d{{1,3}}){{3}}(?!\.?\d){_PORT}"
    r"|(?<![\w:])(?:[0-9a-f]{1,4}:){1,7}(?::[0-9a-f]{1,4}){1,6}\b"
    r"|(?<![\w.-])(?![\w.-]+\.py:)[A-Za-z][\w-]*(?:\.[\w-]+)*\.[a-z]{2,}:\d{2,5}\b"
    r"""|(?<=host=['"])[^'"\n]+"""
)
_HOST_IN_URL = re.compile(rf"{_SCHEME}(?:([^/@:\s]+)[^/@\s]*@)?([\w.-]+)")
_ABSOLUTE = re.compile(r"(?:/|[A-Za-z]:[\\/])[^\\/\n]+[\\/][^\n]+")
_MARKUP = re.compile(r"(<script\b.*?</script>|<style\b.*?</style>|<[^>]*>)", re.DOTALL)
_DATA_SCRIPT = re.compile(r'<script[^>]* type="(?:application/json|text/(?!javascript))')
_ATTRIBUTE = re.compile(r'(?<!\sclass=")(?<!\sstyle=")(?<==")[^"]*')


class Anonymiser:
    """Folders and addresses are numbered, so that two names which differed still do."""

    def __init__(self, folders: Iterable[str], hosts: Iterable[str], users: Iterable[str]) -> None:
        folders = {folder.rstrip("\\/") for folder in folders} - {"", "/tmp"}
        users = {*users, *(name for each in folders for name in re.findall(_HOME, each))}
        hosts, users = _telling(hosts), _telling(users)
        spellings = {
            spelling
            for folder in folders
            for spelling in (folder, quote(folder), json.dumps(folder)[1:-1])
        }
        self._path = re.compile(rf"{_START}(?:{_HOME}|{_one_of(spellings)}(?![\w-])){_REST}")
        self._address = re.compile(
            rf"(?:{_SCHEME}(?:[^/@\s]+@)?|(?<![\w.-]))(?:{_PRIVATE_HOST}|{_one_of(hosts)})"
            rf"(?![\w-]){_PORT}(?:/{_URL_REST})?"
        )
        self._user = re.compile(rf"(?<![^\W_]){_one_of(users)}(?![^\W_])")
        # Nearly all texts hold none of these, and looking for them is much faster than matching.
        self._signs = ["/", "\\", "127.", "10.", "192.168", "172.", "localhost", "::1"]
        self._signs += [*hosts, *users]
        self._numbers: dict[str, dict[str, int]] = {"folder": {}, "address": {}}
        self.transcript = functools.lru_cache(maxsize=4096)(self._transcript)

    def field(self, name: str, text: str) -> str:
        """Clean the text that one of the viewer's answers holds under this name."""
        if name in _BINARY_FIELDS:
            return text
        return self.diagnostic(text) if name in _DIAGNOSTIC_FIELDS else self.transcript(text)

    def diagnostic(self, text: str) -> str:
        text = self.transcript(_ANY_ADDRESS.sub(self._without_address, text))
        return _ANY_PATH.sub(self._without_folder, text)

    def page(self, page: str) -> str:
        """Clean an HTML page, with the drawings and tables that it embeds."""
        parts = _MARKUP.split(page)
        parts[::2] = [
            html.escape(self.diagnostic(html.unescape(text)), quote=False) for text in parts[::2]
        ]
        parts[1::2] = [self._markup(markup) for markup in parts[1::2]]
        return "".join(parts)

    def _markup(self, markup: str) -> str:
        """Code is left whole: a user may be called Max, and `max-width` has to stay."""
        if _DATA_SCRIPT.match(markup):
            return self.transcript(markup)
        if markup.startswith(("<script", "<style", "<!")):
            return self._without_places(markup)
        return _ATTRIBUTE.sub(lambda value: self._attribute(value[0]), markup)

    def _attribute(self, value: str) -> str:
        text = html.unescape(value)
        cleaned = self._embedded(text) if text.startswith("data:") else self.transcript(text)
        return value if cleaned == text else html.escape(cleaned)

    def _embedded(self, url: str) -> str:
        kind, _, content = url.partition(",")
        if not kind.endswith(";base64"):
            text = unquote(content)
            cleaned = self.transcript(text)
            return url if cleaned == text else f"{kind},{quote(cleaned)}"
        try:
            text = base64.b64decode(content, validate=True).decode()
        except ValueError:  # It is a picture or a font, and holds no text.
            return url
        return f"{kind},{base64.b64encode(self.transcript(text).encode()).decode()}"

    def _transcript(self, text: str) -> str:
        if not any(sign in text for sign in self._signs):
            return text
        return self._user.sub("[user]", self._without_places(text))

    def _without_places(self, text: str) -> str:
        text = _TRACEBACK_FILE.sub(self._without_folder, text)
        text = self._path.sub(self._without_folder, text)
        return self._address.sub(self._without_address, text)

    def _without_folder(self, path: re.Match[str]) -> str:
        """A file keeps its name. What has no suffix may be a folder, and is named after anyone."""
        *folders, name = re.split(_SLASH, path[0])
        if re.fullmatch(r".+\.\w{1,7}", name) and not re.fullmatch(_HOME, path[0]):
            return f"{self._numbered('folder', '/'.join(folders))}/{name}"
        return self._numbered("folder", path[0])

    def _without_address(self, address: re.Match[str]) -> str:
        return self._numbered("address", address[0])

    def _numbered(self, kind: str, value: str) -> str:
        numbers = self._numbers[kind]
        return f"[{kind} {numbers.setdefault(value, len(numbers) + 1)}]"


def anonymiser_for(run: Run) -> Anonymiser:
    """Gather the local names of this machine, and of the one that made the run."""
    here = [Path.home(), Path.cwd(), run.path.resolve().parent, tempfile.gettempdir(), sys.prefix]
    folders, users = [str(folder) for folder in here], []
    hosts = [socket.gethostname(), socket.gethostname().partition(".")[0]]
    with contextlib.suppress(KeyError, OSError):  # A container's user may have no name.
        users.append(getpass.getuser())
    records = [attrs.asdict(study) for study in run.studies()]
    records += [attrs.asdict(session) for session in run.sessions()]
    for text in _texts(records):
        if _ABSOLUTE.fullmatch(text):
            folders.append(re.sub(r"[\\/][^\\/]+\.\w+(:\w+)?$", "", text))
        elif url := _HOST_IN_URL.match(text):
            hosts.append(url[2])
            users.append(url[1] or "")
    for error in browsing.errors(run):
        users += re.findall(_HOME, error)
    # A machine may share its name with a model or a benchmark, which has to stay readable.
    labels = {*run.study.environments, *run.study.models, *run.study.conditions}
    return Anonymiser(folders, set(hosts) - labels, users)


def _telling(names: Iterable[str]) -> set[str]:
    """Leave out the names that identify no one, and that transcripts use as ordinary words."""
    return {name for name in names if len(name) >= _SHORTEST_NAME} - _NOBODY_IN_PARTICULAR


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)


def _one_of(texts: Iterable[str]) -> str:
    """Return a pattern for the longest of these texts. With none, it matches nothing."""
    choices = "|".join(map(re.escape, sorted(texts, key=len, reverse=True)))
    return f"(?:{choices})" if choices else "(?!)"
