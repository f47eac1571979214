"""Maps each address to its answer. Every request reads a fresh snapshot of the run."""

import json
import threading
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import Self

import attrs

import vrl_core
from vrl_core.runtime.store import browsing
from vrl_core.runtime.store.reader import Run
from vrl_core.tools.report.render.page import policy
from vrl_core.tools.view import cases, overview, trials
from vrl_core.tools.view.headline import headline
from vrl_core.tools.view.pictures import Replayer
from vrl_core.tools.view.queries import Query, Unavailable

_NOTHING = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
_PAGE_POLICY = (
    f"{_NOTHING}; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self';"
    " require-trusted-types-for 'script'"
)
_REPORT_POLICY = f"{_NOTHING}; {policy.ALLOWED}"

# Not `mimetypes`: on Windows it reads the registry, which often calls scripts plain text.
_KINDS = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
PAGE = Path(__file__).with_name("page")
_FILES = {
    "/" if file.name == "index.html" else f"/{file.name}": file
    for file in PAGE.iterdir()
    if file.suffix in _KINDS
}
DATA: dict[str, Callable[[Run, Query], object]] = {
    "/api/stamp": lambda run, _: browsing.stamp(run),
    "/api/study": lambda run, _: overview.study(run),
    "/api/grid": overview.grid,
    "/api/tasks": overview.tasks,
    "/api/case": cases.case,
    "/api/trial": trials.trial,
    "/api/call": trials.call,
}


@attrs.frozen
class HttpResponse:
    kind: str
    body: bytes
    policy: str = _NOTHING
    status: HTTPStatus = HTTPStatus.OK

    @classmethod
    def of_data(cls, data: object) -> Self:
        text = json.dumps(data, separators=(",", ":"), default=trials.describe_message)
        return cls("application/json", text.encode())

    @classmethod
    def problem(cls, status: HTTPStatus, message: str) -> Self:
        return cls("text/plain; charset=utf-8", message.encode(errors="replace"), status=status)


class Routes:
    def __init__(self, run: Path, replayer: Replayer) -> None:
        self._run, self._replayer = run, replayer
        self._reporting = threading.Lock()  # matplotlib is not thread-safe

    def answer(self, path: str, query: Query) -> HttpResponse:
        if file := _FILES.get(path):
            return HttpResponse(_KINDS[file.suffix], file.read_bytes(), _PAGE_POLICY)
        if path in DATA:
            with Run(self._run) as run:
                data = DATA[path](run, query)
            return HttpResponse.of_data(data)
        if path == "/api/headline":
            return HttpResponse.of_data(headline(vrl_core.report(self._run)))
        if path == "/api/picture":
            return HttpResponse("image/png", self._picture(query))
        if path in ("/report", "/report.html"):
            with self._reporting:
                page = vrl_core.report(self._run).render("html")
            return HttpResponse(_KINDS[".html"], page.encode(errors="replace"), _REPORT_POLICY)
        raise Unavailable("There is no such page.")

    def _picture(self, query: Query) -> bytes:
        with Run(self._run) as run:
            pair, step = query.pair(run), query.number("step")
            if stored := run.image(pair.id, query.text("arm"), query.number("trial"), step):
                return stored
            environment, played = run.study.environments[pair.environment], query.trial(run).played
        return self._replayer.picture(pair, environment, played, step)
