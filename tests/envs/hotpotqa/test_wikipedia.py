import asyncio
import contextlib
import time

import pytest

from tests.envs.hotpotqa.questions import play, write_questions
from tests.envs.hotpotqa.wiki import serve_wiki
from vrl_core import ConfigError, Halt, MemoryArchive, Outage
from vrl_plugins_envs.hotpotqa import HotPotQA, rate_limit, wikipedia

OPENING = "[Kelmar Bridge] (5 of 7 sentences) One. Two. Three. Four. Five."


@pytest.fixture
def wiki():
    with serve_wiki() as wiki:
        yield wiki


@pytest.fixture
async def connect(wiki, tmp_path):
    async def connect(archive=None, requests_per_second=1000, **options):
        hotpot = HotPotQA(
            data=write_questions(tmp_path),
            corpus="wikipedia",
            api_url=wiki.url,
            requests_per_second=requests_per_second,
            **options,
        )
        await hotpot.start(archive or MemoryArchive())
        stack.push_async_callback(hotpot.close)

        async def seen(*actions):
            return [result.observation for result in await play(hotpot, "q-bridge", *actions)]

        return seen

    async with contextlib.AsyncExitStack() as stack:
        yield connect


async def test_pages_are_searched_and_looked_up(connect):
    seen = await connect()
    assert await seen("Search[Kelmar Bridge]", "Lookup[stone]", "Search[KELMAR bridge]") == [
        OPENING,
        "(Result 1 / 1) Built of stone.",
        OPENING,
    ]


@pytest.mark.parametrize(
    ("query", "similar"),
    [
        ("Tarn", "[Tarn (film)]"),
        ("bridge builder", "[Kelmar Bridge]"),
        ("Talk:Tarn", "[Tarn], [Tarn (film)]"),
        ("Kelmar Bridge|Tarn", "[Kelmar Bridge], [Tarn], [Tarn (film)]"),
        ("insource:/((/", "none"),
        ("?", "none"),
    ],
)
async def test_what_is_no_article_lists_similar_titles(connect, query, similar):
    (miss,) = await (await connect())(f"Search[{query}]")
    assert miss == f"Could not find [{query}]. Similar titles: {similar}."


async def test_an_edit_in_mid_run_is_seen_by_no_one_even_through_a_redirect(connect, wiki):
    seen = await connect()
    await seen("Search[Kelmar Bridge]")
    wiki.pages["Kelmar Bridge"] = "Vandalised."
    assert await seen("Search[Kelmar Bridge]", "Search[Old Bridge]") == [OPENING, OPENING]


async def test_a_replay_from_the_archive_sends_no_request(connect, wiki):
    archive, actions = MemoryArchive(), ["Search[Old Bridge]", "Search[Tarn]", "Search[zzz]"]
    first = await (await connect(archive))(*actions)
    wiki.requests.clear()
    assert await (await connect(archive))(*actions) == first
    assert wiki.requests == []


async def test_requests_are_shared_spaced_and_signed(connect, wiki):
    seen = await connect(requests_per_second=20, contact="me@example.org")
    titles = ["Kelmar Bridge", "Tarn (film)", "Old Bridge"]
    began = time.monotonic()
    await asyncio.gather(*(seen(f"Search[{title}]") for title in titles * 10))
    assert len(wiki.requests) == 3
    assert wiki.times[-1] - began >= 0.09
    assert all("me@example.org" in each["agent"] and each["maxlag"] for each in wiki.requests)


@pytest.mark.parametrize(
    ("status", "body"),
    [(503, ""), (429, ""), (200, "<html>"), (200, "[]"), (200, '{"error": {"code": "maxlag"}}')],
)
async def test_a_fault_is_an_outage_and_is_not_kept(connect, wiki, status, body):
    seen = await connect()
    wiki.faults.append((status, {"Retry-After": "0"}, body))
    with pytest.raises(Outage):
        await seen("Search[Kelmar Bridge]")
    assert await seen("Search[Kelmar Bridge]") == [OPENING]


async def test_a_requested_pause_holds_for_every_environment(connect, wiki):
    wiki.faults.append((429, {"Retry-After": "60"}, ""))
    for title in ("Tarn", "Kelmar Bridge"):
        seen = await connect()
        with pytest.raises(Outage) as raised:
            await seen(f"Search[{title}]")
        assert 30 < raised.value.retry_after <= 60
    assert len(wiki.requests) == 1


@pytest.mark.parametrize(
    ("options", "in_a_minute"),
    [
        ({}, 9),
        ({"contact": "my lab"}, 9),
        ({"requests_per_second": 3}, 9),
        ({"contact": "Me <me@example.org>"}, 180),
        ({"contact": "https://example.org/me", "requests_per_second": 50}, 180),
        ({"contact": "me@example.org", "requests_per_second": 1}, 60),
        ({"api_url": "http://127.0.0.1/w/api.php", "requests_per_second": 50}, 3000),
    ],
)
def test_open_episodes_are_as_many_as_the_requests_allowed_in_a_minute(options, in_a_minute):
    assert HotPotQA(corpus="wikipedia", **options).max_episodes == in_a_minute


async def test_without_a_contact_all_environments_share_under_ten_requests_a_minute(
    connect, monkeypatch
):
    waits = []

    async def note_the_wait(seconds):
        waits.append(seconds)

    monkeypatch.setattr(wikipedia, "sleep", note_the_wait)
    monkeypatch.setattr(rate_limit, "monotonic", lambda: 1000.0)
    for title in ("Kelmar Bridge", "Tarn (film)"):
        seen = await connect(requests_per_second=None)
        await seen(f"Search[{title}]")
    assert waits[0] <= 0 and 60 / 10 < waits[1] <= 60 / 8


async def test_a_ban_halts(connect, wiki):
    wiki.faults.append((403, {}, ""))
    with pytest.raises(Halt, match="contact"):
        await (await connect())("Search[Tarn]")


@pytest.mark.parametrize(
    "options", [{"api_url": "wiki"}, {"contact": "a\nb"}, {"requests_per_second": 0}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(ConfigError, match=f"^{next(iter(options))}: "):
        HotPotQA(**options)
