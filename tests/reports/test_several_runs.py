"""A study that was split over runs reports as the whole does."""

import shutil

import pandas as pd
import pytest

import vrl_core
from tests import studies
from tests.reports import lottery
from tests.reports.rewriting import raise_in, rewrite
from tests.reports.studies import entry, noted, versus
from tests.reports.travelling import TIMES, assert_same, export, play
from tests.streams import studies as streams
from vrl_core import ConfigError, report

BOTH = {"x": 3.0, "y": 1.0}
MODEL = lottery.study({})["models"]["m"]
PLACE = {"plugin": f"{lottery.__file__}:Lottery", "count": 12, "mean": -1.0, "spread": 1.0}
SHARING = ["first_trial_shared", "rr_diff", "rr_interval", "rr_interval_adjusted", "overlap"]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return play(tmp_path_factory.mktemp("whole") / "run", BOTH, families=3)


def assert_whole(parts, whole, without=()):
    """The parts may be runs, a run and tables, or one table of all their rows."""
    expected, frames = report(whole), list(map(vrl_core.outcomes, parts))
    for given in (parts, [parts[0], *frames[1:]], pd.concat(frames)):
        assert_same(report(given), expected, [*TIMES, *without])


def test_split_by_cases(tmp_path, whole):
    parts = [play(tmp_path / c, BOTH, families=3, cases=c) for c in ("0-4", "5-11")]
    assert_whole(parts, whole)
    [limit] = report(parts)["answer"]["limits"][-1:]
    assert "if one was added or left out because of results" in limit


def test_cases_that_both_runs_played_count_once(tmp_path, whole):
    parts = [play(tmp_path / c, BOTH, families=3, cases=c) for c in ("0-7", "5-11")]
    assert_whole(parts, whole, ["ledger"])
    found, paid = report(parts), [report(part)["ledger"]["total"]["calls"] for part in parts]
    assert noted(found, "9 outcomes of")
    assert found["ledger"]["total"]["calls"] == sum(paid)


@pytest.mark.parametrize("table", ["models", "environments"])
def test_split_by_settings(tmp_path, table):
    tables = {"a": MODEL, "b": MODEL} if table == "models" else {"a": PLACE, "b": PLACE}
    parts = [play(tmp_path / k, keys={table: {k: each}}) for k, each in tables.items()]
    assert_whole(parts, play(tmp_path / "whole", keys={table: tables}))


def test_runs_need_not_cover_every_model_in_every_environment(tmp_path):
    parts = [
        play(tmp_path / e, keys={"environments": {e: PLACE}, "models": {m: MODEL}})
        for e, m in ["am", "bn"]
    ]
    found = report(parts)
    assert [each["environment"] + each["model"] for each in found["settings"]] == ["am", "bn"]
    assert found["complete"]
    assert found["across_settings"]["x"]["analysed"] == 12  # The two are one benchmark.


def test_a_condition_is_compared_in_the_settings_that_have_it(tmp_path):
    designs = {"a": {"x": 3.0}, "b": BOTH, "c": {"z": 2.0}}
    parts = [play(tmp_path / k, each, keys={"models": {k: MODEL}}) for k, each in designs.items()]
    for given in (list(map(export, parts)), parts):
        found = report(given)
        assert found["complete"]
        assert {k: each["settings"] for k, each in found["across_settings"].items()} == {"x": 2}
        assert found["across_settings"]["x"]["look"] == 1
        own, alone = versus(found, "z", 2), versus(report(parts[2]), "z")
        assert (own["sr_diff"], own["look"], own["adjusted_for"]) == (alone["sr_diff"], 1, 3)
    for format in ("text", "markdown", "latex"):
        assert "z" in found.render(format, full=True)
    assert not report(parts, baseline="x")["complete"]


def test_the_order_of_naming_does_not_choose_between_two_plays(tmp_path):
    parts = [play(tmp_path / name) for name in "ab"]
    rewrite(parts[1], "UPDATE arms SET first_success = NULL WHERE condition = 'retry'")
    rewrite(parts[1], "UPDATE sessions SET started = '2100-01-01T00:00:00+00:00'")
    for given in (parts, parts[::-1]):
        assert entry(report(given), "retry")["sr"] == entry(report(parts[0]), "retry")["sr"] > 0


def test_split_by_conditions_that_played_their_own_first_trials(tmp_path, whole):
    parts = [play(tmp_path / k, {k: BOTH[k]}, families=3) for k in BOTH]
    assert_whole(parts, whole, ["ledger", *SHARING])
    for given in (parts, list(map(export, parts))):
        found = report(given)
        assert {versus(found, k)["first_trial_shared"] for k in BOTH} == {True, False}


def test_split_by_conditions_that_built_on_one_run(tmp_path, whole):
    first = play(tmp_path / "first", {}, families=3)
    parts = [play(tmp_path / k, {k: BOTH[k]}, families=3, source=first) for k in BOTH]
    assert_whole(parts, whole)
    assert_same(report([first, *parts]), report(whole), TIMES)


def test_another_seed_gives_further_repeats(tmp_path):
    parts = [play(tmp_path / str(seed), seed=seed) for seed in (0, 1)]
    rows = pd.concat(vrl_core.outcomes(part).assign(repeat=n) for n, part in enumerate(parts, 1))
    plain = report(rows[["case", "repeat", "condition", "first_success"]], trials=3)
    for given in (parts, list(map(export, parts))):
        found = report(given)
        assert (found["settings"][0]["repeats"], entry(found, "x")["cost"]["pairs"]) == (2, 24)
        for key in ("sr_diff", "units", "wins", "losses"):
            assert versus(found, "x")[key] == pytest.approx(versus(plain, "x")[key])


@pytest.mark.parametrize("study", [streams.study, streams.trained])
def test_streams_of_two_seeds_are_two_streams_and_of_one_seed_are_one(tmp_path, study):
    parts = [tmp_path / name for name in "abc"]
    for out, seed in zip(parts, (0, 1, 1), strict=True):
        studies.run(study(repeats=1, seed=seed, limits={"tokens": 10**9 + ord(out.name)}), out)
    found, alone = entry(report(parts), "bank"), [entry(report(p), "bank") for p in parts[:2]]
    assert (found["vs_baseline"]["unit"], found["vs_baseline"]["units"]) == ("stream", 2)
    assert found["learning"]["spend"]["calls"] == sum(
        a["learning"]["spend"]["calls"] for a in alone
    )
    assert_same(report(list(map(export, parts))), report(parts))


def test_the_scored_cases_of_a_frozen_memory_can_be_split(tmp_path):
    for cases in ("0-1", "2-3", "0-3"):
        doors = {"cases": cases, "train": {"cases": "4-7"}}
        studies.run(streams.trained() | {"environments": {"doors": doors}}, tmp_path / cases)
    found, whole = report([tmp_path / "0-1", tmp_path / "2-3"]), report(tmp_path / "0-3")
    assert_same(found, whole, [*TIMES, "ledger"])


def test_the_same_run_counts_once_however_it_is_given(tmp_path, whole):
    copy = shutil.copytree(whole, tmp_path / "copy")
    assert report([whole, whole / ".." / "run"]) == report(whole)
    for given in ([whole, copy], [export(copy), whole], [export(copy), export(copy, "jsonl")]):
        assert_same(report(given), report(whole))


def test_a_run_that_extends_another_is_still_a_second_look(tmp_path):
    first = play(tmp_path / "first")
    second = play(tmp_path / "second", count=20, source=first)
    assert versus(report(second), "x")["look"] == 2
    assert_same(report([first, second]), report(second))
    rest = play(tmp_path / "rest", count=30, cases="20-29")
    assert versus(report([second, rest]), "x")["look"] is None


def test_what_one_run_withholds_or_has_dropped_holds_for_the_joined_report(tmp_path):
    parts = [play(tmp_path / c, BOTH, count=24, cases=c) for c in ("0-11", "12-23")]
    for part in parts:
        play(part, {"x": 3.0}, count=24, cases=part.name)
    raise_in(parts[1], "arm = 'x'")
    found = versus(report(parts), "x")
    assert (found["verdict_withheld"], found["adjusted_for"]) == (True, 2)


def test_an_unfinished_part_leaves_the_whole_unfinished(tmp_path):
    done = play(tmp_path / "a", count=24, cases="0-11")
    stuck = play(tmp_path / "b", count=24, cases="12-23", broken=list(range(24)))
    found = report([done, stuck])
    assert (found["complete"], versus(found, "x")["look"]) == (False, None)


def test_settings_that_stopped_apart_are_judged_by_the_rule_on_their_joined_order(tmp_path):
    rule = {"stopping": {"effect": 0.2}, "count": 60}
    parts = [play(tmp_path / k, keys={"models": {k: MODEL}}, **rule) for k in "ab"]
    whole = play(tmp_path / "whole", keys={"models": {"a": MODEL, "b": MODEL}}, **rule)
    found, expected = (report(each)["across_settings"]["x"] for each in (parts, whole))
    assert expected["stopped"]["verdict"] == "helps"
    assert found == expected


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ({"trials": 2}, "study: trials is 3 in the first, and 2 in the second"),
        ({"mean": 0.0}, "environments.lottery: mean is -1.0 in the first, and 0.0 in the second"),
        ({"steps": 2}, "environments.lottery: steps is 1 in the first, and 2"),
        ({"shifts": {"x": 2.0}}, "conditions.x: update.by is 3.0 in the first, and 2.0"),
        ({"keys": {"models": {"m": MODEL | {"history_chars": 999}}}}, "models.m: history_chars"),
        ({"shifts": {"z": 1.0}, "seed": 1}, "study: seed is 0 in the first, and 1 in the second"),
        ({"stopping": {"effect": 0.1}}, "stopping: the rule is null in the first"),
        ({"pilot": 2}, "is a pilot"),
    ],
)
def test_runs_that_disagree_are_refused_with_the_difference(tmp_path, whole, change, difference):
    other = play(tmp_path / "other", count=3, families=3, **change)
    for given in ([whole, other], [export(whole), export(other)]):
        with pytest.raises(ConfigError, match=difference):
            report(given)


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ("UPDATE trials SET memory_code = 'edited'", "conditions.x: the code of its own plugin"),
        ("UPDATE pairs SET identity = '{}'", "case 0 has another task"),
        ("UPDATE pairs SET family = 'other'", "the family of case 0"),
    ],
)
def test_other_code_or_other_tasks_under_one_name_are_refused(tmp_path, whole, change, difference):
    rewrite(other := play(tmp_path / "other", count=3, families=3), change)
    with pytest.raises(ConfigError, match=difference):
        report([whole, other])


def test_tables_from_another_harness_join_as_one(write):
    firsts = {"retry": [1, None, 2, None], "method": [1, 2, 2, 3]}
    parts = [
        write({k: v[a:b] for k, v in firsts.items()}, case=range(a, b)) for a, b in [(0, 3), (2, 4)]
    ]
    assert report(parts, trials=3)["settings"] == report(write(firsts), trials=3)["settings"]
    with pytest.raises(ConfigError, match="line 2: case '0' under 'retry' has another outcome in"):
        report([parts[0], write({"retry": [2]})], trials=3)


def test_a_condition_from_another_harness_joins_a_run(tmp_path, whole):
    run = play(tmp_path / "run", families=3)
    theirs = vrl_core.outcomes(whole).query("condition == 'y'")
    theirs = theirs[["case", "condition", "first_success"]]
    for given in ([theirs, run], pd.concat([vrl_core.outcomes(run), theirs])):
        found = report(given)
        assert_same(found, report(whole), [*SHARING, "cost", "update", "update_title", "differs"])
        assert ("cost" in entry(found, "x"), "cost" in entry(found, "y")) == (True, False)
        assert noted(found, "does not say how it was played")
    with pytest.raises(ConfigError, match="max_trials is 2 in the first, and trials is 3"):
        report([run, theirs.assign(max_trials=2)])


def test_the_command_takes_several_and_overwrites_none(tmp_path, whole):
    table = export(play(tmp_path / "z", {"z": 1.0}, families=3))
    assert studies.vrl("report", whole, table).exit_code == 0
    assert studies.vrl("report", whole, table, "--format", "text", "-o", table).exit_code == 2


def test_a_method_that_two_runs_played_differently_counts_as_redone(tmp_path, whole):
    other = play(tmp_path / "other", families=3)
    assert versus(report([whole, other]), "x")["adjusted_for"] == 2
    rewrite(other, "UPDATE arms SET first_success = NULL WHERE condition = 'x'")
    for given in ([whole, other], [other, whole]):
        found = report(given)
        assert entry(found, "x")["sr"] == entry(report(whole), "x")["sr"]
        assert versus(found, "x")["adjusted_for"] == 3
        assert noted(found, "12 of them differ")
