import subprocess
import sys

import pytest

from vrl_core import Case, ConfigError
from vrl_plugins_envs.miniwob import MiniWoB, find_browser


def test_the_default_is_the_papers_setting():
    cases = MiniWoB().cases()
    assert len(cases) == 640
    assert cases[0] == Case("book-flight/20", "book-flight", "book-flight", "episode 20", 20)
    assert len(MiniWoB(families="all", episodes=0).cases()) == 128


def test_families_and_episodes_are_read_as_people_write_them():
    env = MiniWoB(families=" Click-Test, flight.aa,click-test,", episodes=["1-2", 2, "07"])
    assert [case.id for case in env.cases()] == [
        f"{family}/{episode}" for family in ("click-test", "flight.AA") for episode in (1, 2, 7)
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"families": ["click-buton"]}, "families: .*Did you mean 'click-button'"),
        ({"families": "papers"}, "Did you mean 'paper'"),
        ({"families": []}, "families: the list is empty"),
        ({"episodes": "9-1"}, "episodes: .*backwards"),
        ({"episodes": "-1"}, "episodes: '-1' is not a whole number"),
        ({"episodes": []}, "episodes"),
        ({"episodes": "0-99999"}, "episodes: .*Name fewer"),
    ],
)
def test_a_bad_option_names_its_key_and_cure(options, message):
    with pytest.raises(ConfigError, match=message):
        MiniWoB(**options)


def test_any_episode_of_any_family_can_be_selected():
    assert [case.seed for case in MiniWoB().select(["drag-box/123456", "terminal/0"])] == [
        123456,
        0,
    ]
    with pytest.raises(ConfigError, match="Did you mean 'terminal'"):
        MiniWoB().select(["termnal/0"])
    with pytest.raises(ConfigError, match="like 'click-button/20'"):
        MiniWoB().select(["terminal"])


def test_the_rules_offer_further_actions_only_with_further_families():
    env = MiniWoB()
    assert "drag(" not in env.rules
    env.select(["drag-box/1"])
    assert "drag(" in env.rules
    assert "drag(" in MiniWoB(families="all").rules


def test_a_family_is_described_only_where_its_trials_differ():
    [case] = MiniWoB().select(["login-user/20"])
    assert "username and password" in MiniWoB().describe(case)
    assert MiniWoB(reset="fixed").describe(case) is None


def test_provenance_does_not_depend_on_the_selection():
    assert MiniWoB().provenance() == MiniWoB(families="all", episodes=1).provenance() != {}


def test_notes_say_where_success_is_not_the_full_reward():
    assert MiniWoB().notes == []
    assert "wrong answers pass" in MiniWoB(success="positive").notes[0]
    assert "find-midpoint" in MiniWoB(families="all").notes[0]


def test_the_setting_comes_before_the_variable_and_that_before_path(monkeypatch, tmp_path):
    real = find_browser()
    monkeypatch.setenv("VRL_BROWSER", str(tmp_path / "gone"))
    assert find_browser() is None
    with pytest.raises(ConfigError, match=r"VRL_BROWSER: there is no program at .*gone"):
        MiniWoB().check()
    MiniWoB(browser=real).check()
    with pytest.raises(ConfigError, match=r"browser: there is no program at .*typo"):
        MiniWoB(browser=tmp_path / "typo").check()


@pytest.mark.skipif(sys.platform != "linux", reason="the download's layout differs by platform")
def test_playwrights_download_is_the_last_resort(monkeypatch, tmp_path):
    from playwright.sync_api import sync_playwright

    monkeypatch.delenv("VRL_BROWSER", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    with pytest.raises(ConfigError, match="playwright install chromium"):
        MiniWoB().check()

    with sync_playwright() as playwright:
        full = tmp_path / playwright.chromium.executable_path
    folder = full.relative_to(tmp_path).parts[0].replace("chromium", "chromium_headless_shell")
    for program in (full, tmp_path / folder / "chrome-linux/chrome-headless-shell"):
        program.parent.mkdir(parents=True)
        program.write_text("#!/bin/sh\n")
        program.chmod(0o755)
        assert find_browser() == program


def test_planning_imports_no_browser_library():
    code = (
        "import sys; from vrl_plugins_envs.miniwob import MiniWoB;"
        "env = MiniWoB(); env.cases(), env.rules, env.provenance();"
        "print(sys.modules.keys() & {'playwright', 'selenium', 'miniwob'})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
