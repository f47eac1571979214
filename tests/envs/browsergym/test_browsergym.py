"""The plugin and its driver on a stand-in. tests/simulators has the real BrowserGym."""

import io
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.studies import run, study, trials, vrl
from vrl_core import ConfigError, Outage, build_environment
from vrl_plugins_envs.browsergym import BrowserGym
from vrl_plugins_envs.calls import Call, first_call, parse_call


@pytest.fixture(autouse=True)
def stand_in(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("stand_in")))


def test_a_study_runs_and_verifies(tmp_path):
    def answer(request):
        return 'Action: click("2")' if len(request.messages) > 2 else "Action: fill('1', 'word0')"

    config = study(answer=answer, trials=2, limits={"episodes": 1})
    config["environments"] = {"browsergym": {"tasks": "miniwob.enter-*", "seeds": "0-1"}}
    assert run(config, tmp_path).complete
    lines = trials(tmp_path)
    won = {line["case"] for line in lines if line["success"]}
    assert won == {"miniwob.enter-text/0", "miniwob.enter-word/0"} and len(lines) == 6
    assert lines[0]["steps"][0]["observation"] == (
        "Tab 0 (active): 'Form' at form.html\n[1] textbox 'word0'\n[2] button 'Send'"
    )
    assert vrl("verify", tmp_path).exit_code == 0


async def test_actions_are_parsed_and_reach_only_the_tasks_sites_whose_outage_is_no_failure(
    tmp_path,
):
    sites = ["http://wiki.test", "http://down.test"]
    options = {"tasks": "shop.1", "actions": ["bid", "nav", "chat"], "sites": sites}
    environment, [case], _ = build_environment(BrowserGym, options)
    assert "fill(bid, value)" in environment.rules and "upload" not in environment.rules
    assert environment.max_episodes == 1
    mark = tmp_path / "executed"
    async with environment.open(case, 1) as episode:
        for action in [
            f"fill('1', open({str(mark)!r}, 'w').name)",
            f"click('2'); open({str(mark)!r}, 'w')",
            "upload_file('1', 'notes.txt')",
            f"goto({mark.as_uri()!r})",
            "goto('http://shop.test:7770@other.test/')",
            "goto(url='http://shop.test:7771/')",
            "noop(1e9)",
        ]:
            result = await episode.step(action)
            assert not result.valid and result.observation.endswith(episode.observation)
        assert not mark.exists()
        for url in ("http://shop.test:7770/cart?a=1", "http://wiki.test"):
            assert f"at {url}\n" in (await episode.step(f"goto({url!r})")).observation
        assert not (await episode.step("goto('http://wiki.test/broken')")).valid
        with pytest.raises(Outage, match=r"down\.test does not answer"):
            await episode.step("goto('http://down.test/page')")
        failed = await episode.step("click('9')")
        assert failed.observation.startswith(
            "The action failed: ValueError: Could not find '9'\nTab"
        )
        assert "The user says: Go on." in (await episode.step("send_msg_to_user('Hi')")).observation
        await episode.step("fill('1', value='abc')")
        assert Image.open(io.BytesIO(await episode.picture())).getpixel((0, 0)) == (3, 3, 3)
        ended = await episode.step("click('2')")
        assert ended.done and not ended.success
    async with environment.open(case, 1) as episode:
        with pytest.raises(Outage, match=r"down\.test does not answer"):
            await episode.step("click('hang')")
    await environment.close()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tasks": "miniwob.enter-txt"}, "Did you mean 'miniwob.enter-text'"),
        ({"tasks": "webarena.1"}, "has no benchmark 'webarena'"),
        ({"tasks": ["miniwob.other", "shop.1"]}, "tasks of one benchmark"),
        ({"tasks": "miniwob.other", "actions": ["bids"]}, "Did you mean 'bid'"),
        ({"tasks": "miniwob.other", "cases": "miniwob.other"}, "like 'miniwob.other/0'"),
        ({"tasks": "shop.1", "sites": ["wiki.test"]}, "sites: write 'wiki.test' like"),
    ],
)
def test_a_bad_option_is_refused_before_any_trial(options, message):
    with pytest.raises(ConfigError, match=message):
        build_environment(BrowserGym, options)


def test_an_interpreter_without_browsergym_is_named(monkeypatch):
    monkeypatch.delenv("PYTHONPATH")
    with pytest.raises(ConfigError, match="Install browsergym-webarena in an environment"):
        build_environment(BrowserGym, {"tasks": "webarena.1"})


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("I would not click('1').\n1. `Click('2')` next\nclick('3')", ["Click('2')"]),
        ("fill('1', ':)')  # (why)", ["fill('1', ':)')"]),
        ("fill('1', 'it's')", ["fill('1', 'it's')"]),
        ("clicks('1')", []),
    ],
)
def test_a_reply_gives_its_first_call(text, found):
    assert first_call(text, ["click", "fill"]) == found


values = st.text() | st.integers() | st.floats(-1e6, 1e6) | st.lists(st.text())


@given(values, values, st.text())
def test_a_call_is_read_back_as_it_was_written_and_no_text_raises(first, second, noise):
    written = f"fill({first!r}, value={second!r})"
    assert first_call(f"{written} and so on", ["fill"]) == [written]
    assert parse_call(written) == Call("fill", (first,), {"value": second})
    assert isinstance(parse_call(f"fill({noise})"), Call | None)
