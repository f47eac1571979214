"""A small MediaWiki API on loopback."""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from vrl_plugins_envs.hotpotqa.rate_limit import PACERS


class Wiki(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/w/api.php"
        self.pages = {
            "Kelmar Bridge": "One. Two. Three.\nFour. Five. Six.\n\n== History ==\nBuilt of stone.",
            "Tarn": "Tarn may refer to:",
            "Tarn (film)": "Tarn is a film.",
            "Talk:Tarn": "The answer is here.",
        }
        self.redirects = {"Old Bridge": "Kelmar Bridge"}
        self.faults = []  # (status, headers, body) for the next requests
        self.requests = []
        self.times = []

    def answer(self, asked):
        if "srsearch" in asked:
            if "insource:" in asked["srsearch"]:
                return {"error": {"code": "cirrussearch-regex-syntax-error"}}
            terms = asked["srsearch"].split()
            hits = [t for t in self.pages if ":" not in t and any(w in t.lower() for w in terms)]
            return {"query": {"search": [{"ns": 0, "title": title} for title in hits]}}
        pages = []
        for name in asked["titles"].split("|"):
            title = self.redirects.get(name, name[0].upper() + name[1:])
            page = {"ns": int(title.startswith("Talk:")), "title": title}
            page |= {"extract": self.pages[title]} if title in self.pages else {"missing": True}
            if "may refer to" in page.get("extract", ""):
                page["pageprops"] = {"disambiguation": ""}
            pages.append(page)
        return {"query": {"pages": pages}}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        wiki, asked = self.server, dict(parse_qsl(urlsplit(self.path).query))
        wiki.requests.append(asked | {"agent": self.headers["User-Agent"]})
        wiki.times.append(time.monotonic())
        status, headers, body = (
            wiki.faults.pop(0) if wiki.faults else (200, {}, json.dumps(wiki.answer(asked)))
        )
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *args):
        pass


@contextlib.contextmanager
def serve_wiki():
    with Wiki() as wiki:
        threading.Thread(target=wiki.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield wiki
        finally:
            wiki.shutdown()
            PACERS.clear()  # A later wiki may get the same port.
