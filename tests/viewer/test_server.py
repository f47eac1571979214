"""What the server answers, and to whom."""

import contextlib
import io
import re
import shutil
import sqlite3

import pytest
from PIL import Image

import vrl_core
from tests.viewer import studies
from tests.viewer.client import data, get
from vrl_core.runtime.study.loading import load

PAIR = {"environment": "doors", "model": "scripted", "case": "0", "repeat": 1}


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:9000", 200),
        ("127.0.0.1", 200),
        ("[::1]:80", 200),
        ("elsewhere.example", 403),
        ("localhost.elsewhere.example", 403),
        ("127.0.0.1.elsewhere.example:80", 403),
        ("", 403),
    ],
)
def test_only_loopback_names_are_answered(serve, plain_run, host, status):
    assert get(serve(plain_run), "/api/study", {"Host": host})[0] == status


def test_another_site_may_link_to_the_page_and_fetch_nothing(serve, plain_run):
    url, foreign = serve(plain_run), {"Sec-Fetch-Site": "cross-site"}
    statuses = [get(url, path, foreign)[0] for path in ("/", "/api/study", "/report")]
    assert statuses == [200, 403, 403]


@pytest.mark.parametrize("path", ["/", "/main.js", "/api/study", "/report", "/missing"])
def test_no_answer_lets_in_outside_assets_or_inline_scripts(serve, plain_run, path):
    policy = get(serve(plain_run), path)[2]["Content-Security-Policy"]
    sources = dict(part.strip().split(" ", 1) for part in policy.split(";"))
    assert sources["default-src"] == sources["frame-ancestors"] == "'none'"
    # The report allows its own script, by its hash.
    assert re.fullmatch(r"'self'|'sha256-[\w+/=]+'", sources.get("script-src", "'self'"))


@pytest.mark.parametrize("path", ["/../server.py", "/%2e%2e/server.py", "/run.sqlite", "//page"])
def test_only_the_pages_own_files_are_served(serve, plain_run, path):
    assert get(serve(plain_run), path)[:2] == (404, b"There is no such page.")


@pytest.mark.parametrize(
    ("path", "query", "told"),
    [
        ("/api/grid", {}, "lacks its environment"),
        ("/api/case", PAIR | {"repeat": "9" * 40}, "not a whole number"),
        ("/api/case", PAIR | {"case": "0' OR 1=1 --"}, "has no case"),
        ("/api/trial", PAIR | {"arm": "vex2", "trial": 9}, "no finished trial 9"),
        ("/api/call", {"id": 10**9}, "no such call"),
    ],
)
def test_a_wrong_address_gets_a_sentence(serve, plain_run, path, query, told):
    status, body, _ = get(serve(plain_run), path, **query)
    assert status == 404
    assert told in body.decode()


def test_no_snapshot_is_held_between_requests(serve, plain_run, tmp_path):
    run = shutil.copytree(plain_run, tmp_path / "copy")
    url = serve(run)
    data(url, "/api/grid", **PAIR)
    data(url, "/api/case", **PAIR, show="vex2")
    with contextlib.closing(sqlite3.connect(run / "run.sqlite", timeout=0)) as db:
        db.execute("BEGIN EXCLUSIVE")
        assert db.in_transaction


def test_a_redone_arm_shows_only_its_new_calls(serve, tmp_path):
    url = serve(studies.run(tmp_path))
    stamp, before = data(url, "/api/stamp"), data(url, "/api/case", **PAIR, show="vex2")["trials"]
    vrl_core.run(studies.study(), out=tmp_path, redo="vex2", progress=False)
    after = data(url, "/api/case", **PAIR, show="vex2")["trials"]
    assert data(url, "/api/stamp") != stamp
    assert [len(trial["calls"]) for trial in after] == [len(trial["calls"]) for trial in before]
    assert after[1]["calls"][0]["id"] > before[-1]["calls"][-1]["id"]


def test_an_outline_that_raises_hides_nothing_else(serve, plain_run, monkeypatch):
    monkeypatch.setattr("vrl_plugins_updates.vex2.VEX2.outline", lambda advice: 1 / 0)
    briefing = data(serve(plain_run), "/api/case", **PAIR, show="vex2")["trials"][1]["briefing"]
    assert "ZeroDivisionError" in briefing["outline"]["text"]
    assert "Try door 2." in briefing["guidance"]


PLUGINS = """
import pathlib
import attrs
from tests.viewer.studies import Painted
from vrl_core import CrossTrialUpdate, Outline

pathlib.Path(__file__).with_name("loaded").touch()

@attrs.define
class Mine(CrossTrialUpdate):
    async def advise(self, ctx):
        return "- [next, 1] Go on."

    @classmethod
    def outline(cls, advice):
        return Outline("mine")
"""


@pytest.fixture
def strangers(tmp_path, monkeypatch):
    """A run whose plugins are in a file, made by a user with another cache."""
    (tmp_path / "theirs.py").write_text(PLUGINS)
    changes = {
        "environments": {
            "doors": {"plugin": f"{tmp_path}/theirs.py:Painted", "rooms": 1, "stored": False}
        },
        "conditions": {"vex2": {"update": f"{tmp_path}/theirs.py:Mine"}},
    }
    with monkeypatch.context() as theirs:
        theirs.setenv("VRL_CACHE", str(tmp_path / "cache"))
        run = studies.run(tmp_path / "run", **changes)
    (tmp_path / "loaded").unlink()
    return run, changes


def picture(url, step):
    return get(url, "/api/picture", **PAIR, arm="vex2", trial=2, step=step)


def test_opening_a_strangers_run_executes_none_of_their_code(serve, strangers, tmp_path):
    url = serve(strangers[0])
    briefing = data(url, "/api/case", **PAIR, show="vex2")["trials"][1]["briefing"]
    assert (briefing["advice"], briefing["outline"]) == ("- [next, 1] Go on.", None)
    assert get(url, "/report")[0] == 200
    assert b"--study" in picture(url, 0)[1]
    assert not (tmp_path / "loaded").exists()


def test_a_replay_pictures_the_trial_and_step_that_was_asked_for(serve, strangers):
    run, changes = strangers
    url = serve(run, load(studies.study(**changes)))
    colours = [Image.open(io.BytesIO(picture(url, step)[1])).getpixel((0, 0)) for step in (2, 0, 1)]
    assert colours == [(2, 2, 0), (2, 0, 0), (2, 1, 0)]
    assert picture(url, 3)[:2] == (404, b"The trial has no such step.")


def test_a_replay_that_differs_from_the_record_gives_no_picture(serve, strangers):
    run, changes = strangers
    changes["environments"]["doors"]["doors"] = 5
    status, body, _ = picture(serve(run, load(studies.study(**changes))), 0)
    assert status == 404
    assert b"differs from the record" in body
