import contextlib
from pathlib import Path
from typing import Literal

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.studies import calls, run, study, vrl
from vrl_core import ConfigError, configure, expand_ids
from vrl_core.runtime.study.loading import load

GOOD = """\
trials = 2
[environments.doors]
rooms = 3
[models.scripted]
[conditions.retry]
[conditions.reflexion]
"""


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("trials", "trails", "no option 'trails'. Did you mean 'trials'?"),
        ("trials", "Trials", "Did you mean 'trials'?"),
        ("= 2", '= "2"', "trials: expected a whole number, not '2'"),
        ("= 2", "= true", "trials: expected a whole number"),
        ("= 2", "= 0", "'trials' must be >= 1"),
        ("= 2", '= 2\nbaseline = "rerty"', "baseline: there is no condition 'rerty'. Did you"),
        ("environments.", "environment.", "Did you mean 'environments'?"),
        ("rooms", "roms", "environments.doors: there is no option 'roms'. Did you mean 'rooms'?"),
        ("rooms", "step", "Did you mean 'steps'?"),
        ("rooms = 3", 'cases = "5-2"', "cases: the range '5-2' runs backwards"),
        ("rooms = 3", 'cases = "0-99999999999"', "more than 1,000,000"),
        ("rooms = 3", "cases = [99]", "environments.doors: cases: there is no case '99'"),
        ("rooms = 3", "rooms = 0", "it has no cases"),
        ("rooms = 3", 'rooms = "C:\\Users"', "forward slashes"),
        ("rooms = 3", "rooms = “3”", "curly quotes"),
        ("rooms = 3", f"rooms = {'[' * 5000}{']' * 5000}", "nested too deeply"),
        ("doors]", "dors]", "Did you mean 'doors'?"),
        ("doors]", 'x]\nplugn = "doors"', "Did you mean 'plugin'?"),
        (".reflexion]", ".reflection]", "Did you mean 'reflexion'?"),
        (".reflexion]", ".reflection]\nsteps = 3", "Did you mean 'reflexion'?"),
        (".reflexion]", ".reflexion]\nwindow = 3", "update = { plugin"),
        (".reflexion]", ".reflexion]\nupdate = { windw = 3 }", "Did you mean 'window'?"),
        (".reflexion]", ".reflexion]\nupdate = 3", "expected a plugin's name"),
        (".reflexion]", '.reflexion]\nupdate = "gone.py:X"', "there is no file"),
        (".reflexion]", '.reflexion]\nupdate = { prompt = "gone.md" }', "prompt: cannot read"),
        (".reflexion]", '.reflexion]\nwriter = "big"', "writer: there is no model 'big'"),
        (".reflexion]", '.reflexion]\nmatch = "vex2"', "no condition 'vex2' to match"),
        (".reflexion]", ".reflexion]\nsteps = 9", "steps: it has 9 where the baseline"),
        (".reflexion]", ".reflexion]\ntrials = 9", "extra_budget = true"),
        (".retry]", ".retry]\nturns = 1", "turns: it has inf where"),
        (".retry]", '.retry]\nscheduler = { plugin = "epsilon", epsilon = 2 }', "must be <= 1"),
        (".retry]", ".retry]\nsteps = { sweep = [] }", "write a sweep as"),
        (".retry]", ".retry]\nsteps = { sweep = [1, 1.0] }", "a value twice"),
        (".retry]", ".retry]\n[limits]\ncost_usd = nan", "limits: cost_usd: expected a number"),
    ],
    ids=lambda text: text[:24],
)
def test_a_mistake_is_named_with_its_file_and_cure_before_anything_runs(tmp_path, old, new, told):
    (tmp_path / "study.toml").write_text(GOOD.replace(old, new), encoding="utf-8")
    result = vrl("run", tmp_path / "study.toml")
    assert result.exit_code == 2
    assert "study.toml" in result.stderr
    assert told in result.stderr
    assert not (tmp_path / "runs").exists()


def test_a_file_from_a_windows_editor_is_the_same_study(tmp_path):
    (tmp_path / "plain.toml").write_text(GOOD)
    (tmp_path / "windows.toml").write_bytes(GOOD.replace("\n", " \r\n\r\n").encode("utf-8-sig"))
    (tmp_path / "wide.toml").write_bytes(GOOD.encode("utf-16"))
    assert (
        vrl("plan", tmp_path / "windows.toml").output == vrl("plan", tmp_path / "plain.toml").output
    )
    assert vrl("plan", tmp_path / "wide.toml").output == vrl("plan", tmp_path / "plain.toml").output
    (tmp_path / "legacy.toml").write_bytes(f"# VEX²\n{GOOD}".encode("cp1252"))
    assert "Save it again as UTF-8" in vrl("plan", tmp_path / "legacy.toml").stderr


def test_sweeps_work_for_any_option_and_their_labels_are_stable():
    def labels(values):
        gate = {"update": {"plugin": "reflexion", "window": {"sweep": [1]}}}
        gate["scheduler"] = {"plugin": "epsilon", "epsilon": {"sweep": values}}
        loaded = load(study({"gate": gate}, environment={"doors": {"sweep": [2, 3]}}))
        assert list(loaded.environments) == ["doors[doors=2]", "doors[doors=3]"]
        return {k: c.scheduler.make().epsilon for k, c in loaded.conditions.items()}

    few, more = labels([0, 0.5]), labels([1.0, 0.5, 0.0])
    assert few == {"gate[epsilon=0,window=1]": 0, "gate[epsilon=0.5,window=1]": 0.5}
    assert few.items() < more.items()


def test_a_prompt_can_be_replaced_and_its_variables_are_checked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = study({"reflexion": {"update": {"prompt": "own.md"}}})
    Path("own.md").write_bytes(b"\xef\xbb\xbfMy own:\r\n{{ failure.observation }}\r\n")
    run(config, "run")
    asked = {call["messages"][0]["content"] for call in calls("run") if call["role"] == "writer"}
    assert asked == {"My own:\nYou see doors 1 to 4."}
    Path("own.md").write_text("{{ failur }}")
    with pytest.raises(ConfigError, match=r"own\.md: there is no variable 'failur'. Did you mean"):
        run(config, "other")


def test_options_are_structured_by_their_types(tmp_path):
    @attrs.frozen
    class Inner:
        size: float = 1.0

    @attrs.define
    class Options:
        data: Path | None = None
        mode: Literal["text", "rich"] = "text"
        names: list[str] = attrs.Factory(list)
        inner: Inner = Inner()

    given = {"data": "here", "names": ["a"], "inner": {"size": 2}}
    made = configure(Options, given, folder=tmp_path)
    assert made == Options(tmp_path / "here", "text", ["a"], Inner(2.0))
    for wrong in ({"names": "abc"}, {"mode": "Rich"}, {"inner": {"sise": 1}}, {"data": 3}):
        with pytest.raises(ConfigError, match=next(iter(wrong))):
            configure(Options, wrong)


@pytest.mark.parametrize(
    ("baseline", "other", "forgotten"),
    [
        ({"actor": "direct"}, {"match": "retry"}, "other"),
        ({"actor": "direct"}, {"update": "reflexion"}, "other"),
        ({"actor": "direct"}, {"memory": "recent"}, "other"),
        ({}, {"memory": "recent", "actor": "direct"}, "retry"),
    ],
)
def test_a_method_is_not_compared_across_agents_by_accident(baseline, other, forgotten):
    conditions = {"retry": baseline, "other": other}
    with pytest.raises(ConfigError, match=f"conditions.{forgotten}: it names no actor"):
        load(study(conditions))
    conditions[forgotten] = conditions[forgotten] | {"actor": "react"}
    assert load(study(conditions)).conditions[forgotten].actor.plugin.name == "react"


def test_ids_are_spelt_out():
    assert expand_ids("0-2, 7,1") == expand_ids([0, "1 – 2", 7]) == ["0", "1", "2", "7"]
    assert expand_ids("click-test-2/20") == ["click-test-2/20"]


KEYS = st.sampled_from(
    "plugin update actor scheduler writer sweep steps cases match price verifier prompt".split()  # noqa: SIM905
)
VALUES = st.recursive(
    st.sampled_from([0, -1, 2, 0.5, True, "", "retry", "react", "scripted", "a.py:B", "\0"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=5,
)


@given(st.sampled_from(["environments", "models", "conditions"]), KEYS, VALUES)
def test_no_config_ends_in_a_traceback(section, key, value):
    config = study()
    next(iter(config[section].values()))[key] = value
    with contextlib.suppress(ConfigError):
        assert load(config).conditions
