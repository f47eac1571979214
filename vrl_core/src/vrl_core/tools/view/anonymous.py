"""Takes out of a text whatever tells whose machine a run was made on.

Transcripts are the evidence, and a task may well be about a path or a web address. So they lose
only what is local: the folders, hosts and users that `local_names.py` finds, home folders, private
addresses, and the files in a traceback. Error messages lose every path and address.
"""

import functools
import json
import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

_DIAGNOSTIC_FIELDS = {"error", "reason", "stopped", "unusable", "parts", "headline"}
_BINARY_FIELDS = {"image"}
_NOBODY_IN_PARTICULAR = {"root", "user", "admin", "guest", "runner", "ubuntu", "localhost"}
_SHORTEST_NAME = 3
_SYSTEM_FOLDERS = {"usr", "var", "etc", "bin", "lib", "Library", "Program Files", "Windows"}

# The parts of a path.
_END = r"""\s"'`<>|,;()\[\]{}"""
_LETTER = rf"[^{_END}:\\/]"
_NAME = rf"{_LETTER}*[^{_END}:\\/.]"
_SLASH = r"[\\/]+"
_ESCAPED_SLASH = r"%(?:2[Ff]|5[Cc])"
# A folder's name may hold spaces, if a slash follows before any punctuation does.
_FOLDER = rf"{_LETTER}+(?: {_LETTER}+){{0,3}}(?=[\\/])"
_PATH_REST = rf"(?:{_ESCAPED_SLASH}[\w%.~+-]*)?(?:{_SLASH}{_FOLDER})*(?:{_SLASH}{_NAME})?"
# In JSON or a URL, `\n` or `%3D` may stand where a space would, though it ends in a letter.
_AFTER_ESCAPE = r"(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2})"
_PATH_START = rf"(?:file://|(?<![\w.<\\/\]])|{_AFTER_ESCAPE}|(?<=://)|(?<=:///))"
_MAY_BE_A_PATH = r"(?=[\\/%]|file:|[A-Za-z]:)"  # It rules out most positions quickly.
_PATH_SIGNS = ("/", "\\", "%")  # Every path holds a slash, which may be escaped.
_HOME = rf"(?:/home/|/Users/|[A-Za-z]:{_SLASH}Users{_SLASH})({_FOLDER}|{_NAME})"

# The parts of an address.
_URL_REST = rf"(?:[^{_END}]*[^{_END}.:])?"
_SCHEME = r"\b[a-z][a-z0-9+]{1,15}://"
_PORT = r"(?::\d+)?"
_PRIVATE_HOST = (
    r"(?:(?:127|10)\.\d{1,3}|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.\d{1,3}\.\d{1,3}"
    r"|localhost(?=[:/])|\[::1\]"
)
_PRIVATE_HOST_SIGNS = ("127.", "10.", "192.168.", "172.", "localhost", "::1")
_TOP_LEVEL_DOMAIN = r"com|org|net|edu|gov|io|ai|cloud|local|internal|lan|corp"
_COUNTRY = r"(?!py|js|md|gz|db|id)[a-z]{2}"  # Those left out more often end a file or a variable.

_TRACEBACK_FILE = re.compile(r'(?<=File ")[^"\n\\/]*[\\/][^"\n]*(?=", line )')
_ANY_PATH = re.compile(
    rf"""(?<=['"])(?:~?/|[A-Za-z]:\\)[^'"\n]+(?=['"])"""  # in quotes
    rf"|{_PATH_START}(?:~|[A-Za-z]:|\\)?(?=[\\/]{_LETTER}|\\\\){_PATH_REST}"
)
_ANY_ADDRESS = re.compile(
    rf"(?!file:){_SCHEME}(?:\[[0-9a-f:]+\])?{_URL_REST}"  # a URL
    r"|(?<![\w.+-])[\w.+-]{1,64}@[A-Za-z][\w-]*(?:\.[\w-]+)*"  # user@host
    rf"|(?<![\w.])\d{{1,3}}(?:\.\d{{1,3}}){{3}}(?!\.?\d){_PORT}"  # IPv4
    r"|(?<![\w:])(?:[0-9a-f]{1,4}:){1,7}(?::[0-9a-f]{1,4}){1,6}\b"  # IPv6, shortened
    r"|(?<![\w:])(?:[0-9a-f]{1,4}:){7}[0-9a-f]{1,4}\b"  # IPv6, in full
    r"|(?<![\w.-])(?![\w.-]+\.py:)[A-Za-z][\w-]*(?:\.[\w-]+)*\.[a-z]{2,}:\d{2,5}\b"  # a.host:80
    r"|(?<![\w.:/-])[A-Za-z][\w-]*:\d{4,5}\b"  # host:8000
    rf"|(?<![\w./\\-])(?:[a-z0-9-]+\.)+(?:{_TOP_LEVEL_DOMAIN}|[a-z0-9-]+\.{_COUNTRY})"  # a.b.edu
    r"(?![\w(-]|\.\w)"
    r"""|(?<=host=['"])[^'"\n]+"""
)


class Anonymiser:
    """Replaces local names. Folders and addresses are numbered, so two that differed still do."""

    def __init__(self, folders: Iterable[str], hosts: Iterable[str], users: Iterable[str]) -> None:
        folders = {folder.rstrip("\\/") for folder in folders} - {"", "/tmp"}
        owners = [owner for folder in folders for owner in owners_of_homes(folder)]
        hosts, users = _identifying(hosts), _identifying([*users, *owners])
        patterns = sorted({_folder_pattern(folder) for folder in folders}, key=len, reverse=True)
        starts = "|".join([_PATH_START + _HOME, *patterns])
        self._path = re.compile(f"{_MAY_BE_A_PATH}(?:{starts}){_PATH_REST}")
        self._address = re.compile(
            rf"(?:{_SCHEME}(?:[^/@\s]+@)?|(?<![\w.-])|{_AFTER_ESCAPE})"
            rf"(?:{_PRIVATE_HOST}|(?i:{_one_of(hosts)}))(?![\w-]){_PORT}(?:/{_URL_REST})?"
        )
        self._user = re.compile(rf"(?:(?<![^\W_])|{_AFTER_ESCAPE}){_one_of(users)}(?![^\W_])")
        # Nearly all texts hold none of these, and looking for them is much faster than matching.
        self._address_signs = [*_PRIVATE_HOST_SIGNS, *(host.lower() for host in hosts)]
        self._users = users
        self._numbers: dict[str, dict[str, int]] = {"folder": {}, "address": {}}
        # Each call of a conversation repeats its past, so the same texts come up again and again.
        self.transcript = functools.lru_cache(maxsize=4096)(self._transcript)

    def field(self, name: str, text: str) -> str:
        """Clean the text that one of the viewer's answers holds under this name."""
        if name in _BINARY_FIELDS:
            return text
        return self.diagnostic(text) if name in _DIAGNOSTIC_FIELDS else self.transcript(text)

    def diagnostic(self, text: str) -> str:
        """Clean an error message, which loses every path and address."""
        text = self.transcript(_ANY_ADDRESS.sub(self._without_address, text))
        return _ANY_PATH.sub(self._without_folder, text)

    def without_places(self, text: str) -> str:
        """Take out local paths and addresses, and leave the names of users."""
        if 'File "' in text:
            text = _TRACEBACK_FILE.sub(self._without_folder, text)
        if any(sign in text for sign in _PATH_SIGNS):
            text = self._path.sub(self._without_folder, text)
        lowered = text.lower()
        if any(sign in lowered for sign in self._address_signs):
            text = self._address.sub(self._without_address, text)
        return text

    def _transcript(self, text: str) -> str:
        """Clean what a model or an environment said, which loses only what is local."""
        text = self.without_places(text)
        if any(user in text for user in self._users):
            text = self._user.sub("[user]", text)
        return text

    def _without_folder(self, match: re.Match[str]) -> str:
        """Keep only a file's name. What has no suffix may be a folder, named after someone."""
        path = unquote(match[0])
        *folders, name = re.split(_SLASH, path)
        if re.fullmatch(r".+\.\w{1,7}", name) and not re.fullmatch(_HOME, path):
            return f"{self._numbered('folder', '/'.join(folders))}/{name}"
        return self._numbered("folder", path)

    def _without_address(self, address: re.Match[str]) -> str:
        return self._numbered("address", address[0])

    def _numbered(self, kind: str, value: str) -> str:
        numbers = self._numbers[kind]
        return f"[{kind} {numbers.setdefault(value, len(numbers) + 1)}]"


def owners_of_homes(text: str) -> list[str]:
    """Return the user's name in each home folder that a text names."""
    return re.findall(_HOME, text)


def _folder_pattern(folder: str) -> str:
    """Return a pattern for the start of any path near a local folder, however it is escaped.

    If `/scratch/ada/envs/bin` is local, so is everything under `/scratch/ada`.
    """
    drive, *names = re.split(_SLASH, folder)
    if names and names[0] not in _SYSTEM_FOLDERS:
        names = names[:2]
    slash = rf"(?:[\\/]|{_ESCAPED_SLASH}){{1,4}}"
    spellings = [_one_of({name, quote(name), json.dumps(name)[1:-1]}) for name in (drive, *names)]
    # One name, such as `/work`, is also found inside web addresses, so it has to begin a path.
    start = "(?:file://)?" if len(names) > 1 else _PATH_START
    return rf"{start}{slash.join(spellings)}(?![\w-])"


def _identifying(names: Iterable[str]) -> set[str]:
    """Leave out the names that identify no one, and that transcripts use as ordinary words."""
    return {name for name in names if len(name) >= _SHORTEST_NAME} - _NOBODY_IN_PARTICULAR


def _one_of(texts: Iterable[str]) -> str:
    """Return a pattern for the longest of these texts. With none, it matches nothing."""
    choices = [re.escape(text) for text in sorted(texts, key=len, reverse=True)]
    return f"(?:{'|'.join(choices)})" if choices else "(?!)"
