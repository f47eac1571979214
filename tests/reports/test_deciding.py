"""Real runs: the order, prefixes, primary verdicts, looks, stopping and pilots."""

import json
import signal
import sqlite3
import subprocess
import sys
import time
from collections import Counter

import pytest
from pytest import approx

from tests.processes import VRL
from tests.reports import lottery
from tests.reports.studies import STOPPING, entry, noted, plan, versus, width
from tests.studies import run, save, study, trials, vrl
from vrl_core import ConfigError, report
from vrl_core.runtime.store.reader import Run


def order(out):
    with Run(out) as stored:
        return [pair.case for pair in sorted(stored.pairs(), key=lambda pair: pair.position)]


def verdicts(out):
    conditions = report(out)["settings"][0]["conditions"]
    return {label: (each["analysed"], each["vs_baseline"]) for label, each in conditions.items()}


def test_the_seed_sets_the_order_and_not_the_cases(tmp_path):
    cases = [
        [
            pair["case"]
            for pair in plan(lottery.study({}, families=25, limit=30, seed=seed), tmp_path)[
                "manifest"
            ]
        ]
        for seed in (0, 0, 1)
    ]
    assert cases[0] == cases[1] != cases[2]
    assert set(cases[0]) == set(cases[2])
    assert len({int(case) % 25 for case in cases[0][:25]}) == 25


def test_stopping_plays_nothing_past_a_settled_look_at_any_concurrency(tmp_path):
    shifts = {"good": 6.0, "same": 0.0}
    for concurrency in (1, 256):
        config = lottery.study(
            shifts, count=300, stopping=STOPPING, limits={"concurrency": concurrency}
        )
        assert run(config, tmp_path / str(concurrency)).complete
    out = tmp_path / "1"
    assert verdicts(out) == verdicts(tmp_path / "256")
    found = report(out)
    assert found["complete"]
    assert [versus(found, label)["verdict"] for label in shifts] == ["helps", "no-gain"]
    assert versus(found, "same")["sr_interval_adjusted"][1] < 0.2
    for label in shifts:
        stop = versus(found, label)["stopped"]
        assert entry(found, label)["analysed"] == stop["pairs"] < 100
        assert noted(found, f"{label} stopped at look {stop['look']}, after {stop['pairs']} of 300")
        played = {line["case"] for line in trials(tmp_path / "256") if line["condition"] == label}
        assert played <= set(order(out)[: stop["pairs"]])
    assert vrl("verify", out).exit_code == vrl("report", out, "--full").exit_code == 0

    # A method that is added later is taken through the same looks, and the rest are not replayed.
    later = lottery.study(
        shifts | {"new": 6.0}, count=300, stopping=STOPPING, report={"primary": ["good", "same"]}
    )
    assert run(later, out).complete
    assert versus(report(out), "new")["verdict"] == "helps"
    assert versus(report(out), "good") == versus(found, "good")


def test_a_killed_study_comes_to_the_same_verdicts(tmp_path):
    config = lottery.study(
        {"method": 1.0}, count=300, stopping={"effect": 0.1}, limits={"concurrency": 4}
    )
    run(config, tmp_path / "whole")
    out = tmp_path / "killed"
    with subprocess.Popen(
        [*VRL, "run", save(config, tmp_path), "--out", out], stdout=subprocess.DEVNULL
    ) as process:
        while process.poll() is None and arms_in(out) < 40:
            time.sleep(0.005)
        process.send_signal(signal.SIGKILL)
    assert run(config, out).complete
    assert verdicts(out) == verdicts(tmp_path / "whole")


def arms_in(out):
    try:
        with Run(out) as stored:
            return stored.value("SELECT count(*) FROM arms")
    except (ConfigError, sqlite3.Error):
        return 0


def test_stopping_across_settings_waits_for_a_setting_that_is_added(tmp_path):
    config = lottery.study({"method": 6.0}, count=60, stopping=STOPPING)
    run(config, tmp_path)
    config["models"]["other"] = config["models"]["m"]
    assert run(config, tmp_path).complete
    found = report(tmp_path)
    assert found["across_settings"]["method"]["verdict"] == "helps"
    assert all(setting["analysed"] for setting in found["settings"])


def test_a_capped_study_gets_a_verdict_on_a_prefix_and_its_money_is_in_it(tmp_path):
    config = lottery.study(
        {"method": 6.0}, count=200, steps=5, trials=2, limits={"concurrency": 256, "cost_usd": 90}
    )
    assert not run(config, tmp_path).complete
    found = report(tmp_path)
    analysed = found["settings"][0]["analysed"]
    assert 20 < analysed < 100
    assert (versus(found)["verdict"], versus(found)["look"]) == ("helps", 1)
    prefix = set(order(tmp_path)[:analysed])
    lines = trials(tmp_path)
    solved = {line["case"] for line in lines if line["success"] and line["condition"] != "method"}
    assert entry(found, "retry")["sr"] == approx(len(solved & prefix) / analysed)
    assert sum(line["case"] in prefix for line in lines) > 0.9 * len(lines)

    config["environments"]["lottery"]["limit"] = analysed + 5
    del config["limits"]["cost_usd"]
    assert run(config, tmp_path).complete
    assert set(order(tmp_path)[:analysed]) == prefix
    assert versus(report(tmp_path))["look"] == 2


def test_an_arm_that_is_stuck_on_its_hard_cases_gets_no_verdict(tmp_path):
    hard = [n for n in range(60) if lottery.Lottery().logit(n) < -5]
    for name, stopping in [("fixed", None), ("stopping", STOPPING)]:
        config = lottery.study({"method": 6.0}, count=60, trials=2, broken=hard, stopping=stopping)
        assert not run(config, tmp_path / name).complete
        found = report(tmp_path / name)
        assert versus(found)["verdict"] == "unclear"
        assert entry(found)["analysed"] < 15
        assert not found["complete"]


def test_one_broken_case_does_not_hide_a_clear_verdict(tmp_path):
    hardest = min(range(50), key=lottery.Lottery().logit)
    run(lottery.study({"method": 6.0}, count=50, trials=2, broken=[hardest]), tmp_path)
    result = versus(report(tmp_path))
    assert (result["verdict"], result["analysed"], result["missing"]["pairs"]) == ("helps", 49, 1)


def test_more_cases_are_a_further_look_and_a_pilot_is_none(tmp_path):
    def config(limit):
        return lottery.study({"method": 1.0}, trials=2, limit=limit)

    run(config(40), tmp_path / "once")
    run(config(20), tmp_path / "twice")
    run(config(40), tmp_path / "twice")
    assert run(config(40), tmp_path / "piloted", pilot=20).complete
    run(config(40), tmp_path / "piloted")
    once, twice = (report(tmp_path / name) for name in ("once", "twice"))
    assert verdicts(tmp_path / "piloted") == verdicts(tmp_path / "once")
    assert versus(twice)["sr_diff"] == versus(once)["sr_diff"]
    assert width(versus(twice)) > 1.2 * width(versus(once))
    assert noted(twice, "This is look 2 at method")
    assert not noted(once, "look")


def test_later_changes_are_disclosed_and_still_counted(tmp_path):
    def play(labels, cases="0-29", **keys):
        config = lottery.study(
            dict.fromkeys(labels, 1.0), trials=2, families=3, cases=cases, report=keys
        )
        run(config, tmp_path)
        return report(tmp_path)

    first = play("abc", primary=["a"])
    assert [versus(first, label)["adjusted_for"] for label in "abc"] == [1, 2, 2]
    assert "a (primary)" in first.render()
    assert noted(first, "about these 3 families only")
    asked = report(tmp_path, primary="b", unit="family")
    assert versus(asked, "b")["adjusted_for"] == 6
    assert asked["changes"] == ["the primary conditions were a", "the unit was the case"]
    picked = play("b")
    assert versus(picked, "b")["adjusted_for"] == 3
    assert noted(picked, "a, c left the study")
    swapped = play("b", cases="30-59")
    assert versus(swapped, "b")["look"] is None
    assert noted(swapped, "30 of the pairs played in lottery / m left the study")


def test_a_pilot_shows_no_comparison_and_forecasts_the_study(tmp_path):
    config = lottery.study({"method": 1.0}, count=1000, steps=2, trials=2)
    assert plan(config, tmp_path)["expected_cost_usd"] is None
    text = vrl("plan", save(config, tmp_path)).stdout
    assert text.index("--pilot 30") < text.index("Worst case")

    result = vrl("run", save(config, tmp_path), "--out", tmp_path / "run", "--pilot", 30)
    assert result.exit_code == 0
    assert "Cost per case" in result.stdout
    found, piloted = report(tmp_path / "run"), {line["case"] for line in trials(tmp_path / "run")}
    assert (entry(found)["sr"], versus(found), len(piloted)) == (None, None, 30)
    for format in ("text", "markdown", "latex", "html"):
        assert "Verdicts" not in found.render(format, full=True)

    config["environments"]["lottery"]["limit"] = 120
    planned = plan(config, tmp_path, "--effect", 0.2)
    assert 20 < planned["cases_needed"] < plan(config, tmp_path)["cases_needed"]
    assert {pair["case"] for pair in planned["manifest"][:30]} == piloted
    run(config, tmp_path / "run")
    low, high = planned["expected_cost_interval"]
    cost = report(tmp_path / "run")["ledger"]["total"]["cost_usd"]
    assert low < cost < high < 2 * low
    assert planned["expected_disk_bytes"] == approx(
        (tmp_path / "run/run.sqlite").stat().st_size, rel=0.3
    )
    assert plan(config, tmp_path)["expected_cost_interval"] == approx([cost, cost])

    config["trials"] = 3
    assert plan(config, tmp_path)["expected_cost_usd"] is None
    assert noted(plan(config, tmp_path), "trials was 2, and is now 3")


def test_the_cases_needed_allow_for_a_look_that_has_been_taken(tmp_path):
    config = lottery.study({"method": 1.0}, count=20, trials=2)
    run(config, tmp_path / "run", pilot=20)
    piloted = plan(config, tmp_path)["cases_needed"]
    run(config, tmp_path / "run")
    assert plan(config, tmp_path)["cases_needed"] > 1.3 * piloted


def test_a_swept_table_is_primary_in_all_its_copies(tmp_path):
    config = lottery.study({"a": {"sweep": [1.0, 2.0]}, "b": 1.0}, report={"primary": ["a"]})
    assert plan(config, tmp_path)["primary"] == ["a[by=1]", "a[by=2]"]


def test_a_stored_run_keeps_cases_that_its_limit_would_not_take(tmp_path):
    """That is how a run stands that took the first N, as 0.1.0 did."""
    chosen = [str(n) for n in range(0, 40, 4)]
    run(lottery.study({}, trials=1, families=4, cases=chosen), tmp_path)
    before = trials(tmp_path)
    run(lottery.study({}, trials=1, families=4, limit=10), tmp_path)
    assert trials(tmp_path) == before
    run(lottery.study({}, trials=1, families=4, limit=22), tmp_path)
    assert set(order(tmp_path)[:10]) == set(chosen)
    assert Counter(int(case) % 4 for case in order(tmp_path)) == {0: 10, 1: 4, 2: 4, 3: 4}


def test_pairs_that_end_at_once_do_not_make_the_rest_look_affordable(tmp_path):
    limits = {"concurrency": 256, "cost_usd": 200}
    run(
        lottery.study({"m": 1.0}, count=300, steps=10, trials=2, mean=0.0, seed=1, limits=limits),
        tmp_path,
    )
    prefix = order(tmp_path)[: report(tmp_path)["settings"][0]["analysed"]]
    assert len({line["case"] for line in trials(tmp_path)} - set(prefix)) <= 2


def test_unrelated_tasks_of_one_plugin_weigh_equally_across_settings(tmp_path):
    config = lottery.study({"method": 60.0}, trials=2, count=28, mean=-30.0, spread=0.0)
    config["environments"]["easy"] = config["environments"]["lottery"] | {"count": 4, "mean": 30.0}
    run(config, tmp_path)
    assert report(tmp_path)["across_settings"]["method"]["sr_diff"] == approx(0.5)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"report": {"primary": ["mehtod"]}}, "Did you mean 'method'"),
        ({"report": {"primary": ["retry"]}}, "retry is the baseline"),
        ({"report": {"primary": []}}, "Name a condition"),
        ({"report": {"unit": "families"}}, "family"),
        ({"stopping": {"effect": 8}}, "Write 0.08 for 8 points"),
        ({"stopping": {}}, "effect"),
        ({"stopping": STOPPING, "report": {"interval": "bootstrap"}}, "Remove `interval`"),
    ],
)
def test_a_bad_claim_is_refused_before_anything_is_spent(tmp_path, keys, words):
    with pytest.raises(ConfigError, match=words):
        run(study({"retry": {}, "method": {"update": "retry"}}, **keys), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_table_takes_primary_and_unit(tmp_path):
    rows = [
        f"{n},{n % 4},{label},{2 if label == 'a' and n % 3 else ''}"
        for n in range(40)
        for label in ("retry", "a", "b")
    ]
    (tmp_path / "t.csv").write_text("\n".join(["case,family,condition,first_success", *rows]))
    options = ["--trials", 2, "--primary", "A", "--unit", "family", "--format", "json"]
    found = json.loads(vrl("report", tmp_path / "t.csv", *options).stdout)
    assert [versus(found, "a")[key] for key in ("primary", "adjusted_for", "unit")] == [
        True,
        1,
        "family",
    ]
    assert not versus(found, "b")["primary"]
    assert versus(report(tmp_path / "t.csv", trials=2), "a")["unit"] == "case"


def test_a_run_with_no_stopping_rule_does_not_import_the_statistics_libraries(tmp_path):
    script = "import sys, vrl_core; vrl_core.run(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", script, save(study(), tmp_path)]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "vrl_core.runtime.run.session" in modules
    assert not {"scipy", "statsmodels"} & set(modules)
