"""Live Wikipedia, through the MediaWiki API. Whatever is read is kept in the run's archive."""

import asyncio
import importlib.metadata
import json
import re
from asyncio import sleep
from typing import Any

import attrs
import httpx2

from vrl_core import Archive, Halt, Outage
from vrl_plugins_envs.hotpotqa.pages import SIMILAR, Miss, Page, title_matching
from vrl_plugins_envs.hotpotqa.rate_limit import pacer_for

_PAUSE = 5.0
"""The seconds to wait if a busy server names no time."""
_NEVER_IN_TITLES = re.compile(r"[#<>\[\]|{}]")
_HEADING = re.compile(r"=.*=")
_SENTENCE_END = re.compile(r"(?<=\.) ")
_LASTING_ERRORS = {"badvalue", "readapidenied", "unknown_action"}


@attrs.frozen
class _Article:
    title: str
    text: str


_NO_ARTICLE = _Article("", "")


class Wikipedia:
    def __init__(self, url: str, contact: str, per_second: float, archive: Archive) -> None:
        version = importlib.metadata.version("vrl-plugins-envs")
        about = f"HotPotQA research bot; {contact}" if contact else "HotPotQA research bot"
        agent = f"vrl/{version} ({about})"
        self._client = httpx2.AsyncClient(
            headers={b"User-Agent": agent.encode()}, timeout=20, follow_redirects=True
        )
        self._url = url
        self._per_second = per_second
        self._archive = archive
        self._one_at_a_time = asyncio.Lock()
        self._pacer = pacer_for(url)

    async def close(self) -> None:
        await self._client.aclose()

    async def search(self, query: str) -> Page | Miss:
        if page := await self._page(query):
            return page
        similar = await self._similar(query)
        title = title_matching(
            query, similar
        )  # titles are case-sensitive, and searches should not be
        if title and title != query and (page := await self._page(title)):
            return page
        return Miss(tuple(each for each in similar if each != title)[:SIMILAR])

    async def _page(self, name: str) -> Page | None:
        """Return the page that `name` leads to, if there is one.

        The archive keeps the title under the name, and the text under the title. So two names that
        redirect to one page see the same text.
        """
        if _NEVER_IN_TITLES.search(name):
            return None
        fetched: _Article | None = None

        async def article() -> _Article:
            nonlocal fetched
            fetched = fetched or await self._article(name)
            return fetched

        async def fetch_title() -> str:
            return (await article()).title

        async def fetch_text() -> str:
            return (await article()).text

        if not (title := await self._archive.keep(f"{self._url} title {name}", fetch_title)):
            return None
        text = await self._archive.keep(f"{self._url} text {title}", fetch_text)
        return Page(title, _sentences(text))

    async def _article(self, name: str) -> _Article:
        """Fetch the article that `name` leads to. A disambiguation page counts as none."""
        found = await self._query(
            titles=name,
            redirects="1",
            prop="extracts|pageprops",
            explaintext="1",
            ppprop="disambiguation",
        )
        for page in found.get("pages", ()):
            if page.get("missing") or page.get("invalid") or page.get("ns", 0) != 0:
                continue
            if "extract" not in page:
                raise Halt(f"api_url: {self._url} gives no page text. It needs TextExtracts.")
            if "disambiguation" not in page.get("pageprops", {}):
                return _Article(page["title"], page["extract"])
        return _NO_ARTICLE

    async def _similar(self, query: str) -> list[str]:
        # Words alone, in lower case: the search engine's operators can make a query fail for ever.
        if not (terms := " ".join(re.sub(r'[-!"*/:<>?\\~|&#]', " ", query.lower()).split())):
            return []

        async def fetch() -> str:
            found = await self._query(
                list="search", srsearch=terms[:290], srlimit=str(SIMILAR + 1), srprop=""
            )
            return json.dumps([hit["title"] for hit in found.get("search", ())])

        return list(json.loads(await self._archive.keep(f"{self._url} search {terms}", fetch)))

    async def _query(self, **parameters: str) -> dict[str, Any]:
        parameters |= {"action": "query", "format": "json", "formatversion": "2", "maxlag": "5"}
        async with self._one_at_a_time:
            self._raise_if_paused()
            await sleep(self._pacer.take_turn(self._per_second))
            self._raise_if_paused()  # Another environment may have been told to pause meanwhile.
            try:
                return self._read(await self._client.get(self._url, params=parameters))
            except httpx2.HTTPError as error:
                raise Outage(f"{self._url} did not answer: {error!r}") from error

    def _raise_if_paused(self) -> None:
        if pause := self._pacer.pause_left:
            raise Outage(f"{self._url} has asked for a pause", retry_after=pause)

    def _read(self, response: httpx2.Response) -> dict[str, Any]:
        """Return the result of a query. Raise `Halt` if waiting cannot help, and else `Outage`."""
        status = response.status_code
        if 400 <= status < 500 and status not in (408, 429):
            raise Halt(
                f"{self._url} answered HTTP {status}. Check `api_url`, and give an e-mail or web "
                "address in `contact`, as Wikimedia asks of bots."
            )
        try:
            body = dict(response.json())
        except (TypeError, ValueError):
            body = {}
        if response.is_success and body.keys() & {"query", "batchcomplete"} and "error" not in body:
            return dict(body.get("query", {}))
        error = body.get("error")
        code = error.get("code") if isinstance(error, dict) else None
        if code in _LASTING_ERRORS:
            raise Halt(f"api_url: {self._url} refuses searches ({code}). Name another wiki.")
        asked = response.headers.get("Retry-After", "")
        pause = float(asked) if asked.isdecimal() else _PAUSE
        self._pacer.pause(pause)
        problem = f"HTTP {status}, {code or 'with no MediaWiki result'}"
        raise Outage(f"{self._url} answered {problem}", retry_after=pause)


def _sentences(text: str) -> tuple[str, ...]:
    """Return an article's sentences, without its headings."""
    sentences = []
    for line in text.splitlines():
        paragraph = " ".join(line.split())
        if paragraph and not _HEADING.fullmatch(paragraph):
            sentences += _SENTENCE_END.split(paragraph)
    return tuple(sentences)
