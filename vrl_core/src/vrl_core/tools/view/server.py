"""The viewer's HTTP server. It answers only this machine, and only the viewer's own page."""

import contextlib
import os
import re
import secrets
import socketserver
import threading
import traceback
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qs

from vrl_core.contract.errors import ConfigError
from vrl_core.runtime.store.reader import Run
from vrl_core.runtime.study.study import Study
from vrl_core.runtime.terminal import printable
from vrl_core.tools.view.guidance import installed
from vrl_core.tools.view.pictures import Replayer
from vrl_core.tools.view.queries import Query, Unavailable
from vrl_core.tools.view.routes import HttpResponse, Routes

USUAL_PORT = 8750
"""Tried first, so that a pasted link still works after a restart."""

# Any port, since an SSH tunnel may change it. Any other name is a page that rebinds its DNS.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Viewer(socketserver.ThreadingTCPServer):
    """Serves one run. Use it in a `with` block, whose end also closes any replay's environment."""

    daemon_threads = True
    request_queue_size = 128
    allow_reuse_address = os.name != "nt"  # on Windows it would share a port that is in use

    def __init__(self, run: Path, port: int | None = None, study: Study | None = None) -> None:
        with Run(run) as snapshot:
            _ = snapshot.study  # This refuses a folder that is no run, before a port is taken.
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self._listen([USUAL_PORT, 0] if port is None else [port])
        self._replayer = Replayer(run, study)
        self.id = secrets.token_hex(8)  # By this, an open page knows of a restart.
        self.routes = Routes(run, self._replayer)
        # Finding the plugins takes a moment, so it is begun before the first case is opened.
        threading.Thread(target=installed, daemon=True).start()

    def _listen(self, ports: list[int]) -> None:
        for port in ports:
            self.server_address = ("127.0.0.1", port)
            try:
                self.server_bind()
                self.server_activate()
                return
            except OSError as error:
                problem = f"--port: cannot listen on {port}: {error.strerror}."
        self.socket.close()
        raise ConfigError(f"{problem} Choose another, or leave it out.")

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_address[1]}/"

    def server_close(self) -> None:
        super().server_close()
        self._replayer.close()


class _Handler(BaseHTTPRequestHandler):
    server: Viewer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 60

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # the reader has moved on
            super().handle()

    def do_GET(self) -> None:
        answer = self._answer()
        self.send_response(answer.status)
        own = {
            "Content-Type": answer.kind,
            "Content-Length": str(len(answer.body)),
            "Content-Security-Policy": answer.policy,
            "Viewer-Id": self.server.id,
        }
        for name, value in (_HEADERS | own).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.body)

    def _answer(self) -> HttpResponse:
        path, _, query = self.path.partition("?")
        if not _LOOPBACK.fullmatch(self.headers.get("Host", "")):
            return HttpResponse.problem(
                HTTPStatus.FORBIDDEN, f"Open the viewer at {self.server.url}"
            )
        # Another site may link to the page, and ask for nothing else.
        if path != "/" and self.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site"):
            return HttpResponse.problem(HTTPStatus.FORBIDDEN, f"Start from {self.server.url}")
        try:
            return self.server.routes.answer(path, Query(parse_qs(query, keep_blank_values=True)))
        except Unavailable as error:
            return HttpResponse.problem(HTTPStatus.NOT_FOUND, str(error))
        except ConfigError as error:
            return HttpResponse.problem(HTTPStatus.SERVICE_UNAVAILABLE, str(error))
        except Exception:
            trace = printable(traceback.format_exc())
            return HttpResponse.problem(HTTPStatus.INTERNAL_SERVER_ERROR, trace)

    def log_message(self, format: str, *args: object) -> None:
        """Problems are shown on the page. The terminal stays quiet."""
