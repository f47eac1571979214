"""Finds the folders, hosts and users of this machine, and of the one that made a run."""

import contextlib
import getpass
import re
import socket
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import attrs

from vrl_core.runtime.store import browsing
from vrl_core.runtime.store.reader import Run
from vrl_core.tools.view.anonymous import Anonymiser, owners_of_homes

_URL = re.compile(r"[a-z][a-z0-9+]{1,15}://(?:(?P<user>[^/@:\s]+)[^/@\s]*@)?(?P<host>[\w.-]+)")
_ABSOLUTE_PATH = re.compile(r"(?:/|[A-Za-z]:[\\/])[^\\/\n]+[\\/][^\n]+")
_FILE_AT_END = re.compile(r"[\\/][^\\/]+\.\w+(:\w+)?$")  # as in "/mine.py" or "/mine.py:Class"


def anonymiser_for(run: Run) -> Anonymiser:
    here = [Path.home(), Path.cwd(), run.path.resolve().parent, tempfile.gettempdir(), sys.prefix]
    folders, users = [str(folder) for folder in here], []
    hosts = [socket.gethostname(), socket.gethostname().partition(".")[0]]
    with contextlib.suppress(KeyError, OSError):  # A container's user may have no name.
        users.append(getpass.getuser())
    records = [attrs.asdict(study) for study in run.studies()]
    records += [attrs.asdict(session) for session in run.sessions()]
    for text in _texts_in(records):
        if _ABSOLUTE_PATH.fullmatch(text):
            folders.append(_FILE_AT_END.sub("", text))
        elif url := _URL.match(text):
            hosts.append(url["host"])
            users.append(url["user"] or "")
    for error in browsing.errors(run):
        users += owners_of_homes(error)
    # A machine may share its name with a model or a benchmark, which has to stay readable.
    study = run.study
    labels = {label.lower() for label in (*study.environments, *study.models, *study.conditions)}
    return Anonymiser(folders, [host for host in hosts if host.lower() not in labels], users)


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts_in(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts_in(item)
