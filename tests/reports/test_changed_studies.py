"""Real runs whose study changes after results could be seen. No change may buy a verdict."""

import pytest
from pytest import approx

from tests.reports import lottery
from tests.reports.studies import STOPPING, noted, plan, versus, width
from tests.studies import run, trials
from vrl_core import ConfigError, report
from vrl_core.runtime.store.writer import Store


def study(shift=1.0, **keys):
    return lottery.study({"method": shift}, trials=2, **keys)


def test_a_pilot_after_results_is_a_look_like_any_other(tmp_path):
    for limit, pilot in [(10, None), (20, 20), (30, None)]:
        run(study(limit=limit), tmp_path, pilot=pilot)
    assert versus(report(tmp_path))["look"] == 3


def test_a_cap_that_is_lowered_onto_an_unfinished_run_is_no_planned_look(tmp_path):
    run(study(limit=2), tmp_path)
    run(study(), tmp_path, pilot=10)
    assert versus(report(tmp_path))["look"] is None
    for cap, look in [(1, None), (20, 1)]:
        assert not run(study(limits={"cost_usd": cap}), tmp_path).complete
        assert versus(report(tmp_path))["look"] == look


def test_a_pilots_pairs_may_be_dropped_only_until_they_have_been_shown(tmp_path):
    for name, look in [("hidden", 1), ("shown", None)]:
        run(study(cases="0-19"), tmp_path / name, pilot=20)
        if name == "shown":
            run(study(cases="0-19"), tmp_path / name)
        run(study(cases="0-9"), tmp_path / name)
        found = report(tmp_path / name)
        assert versus(found)["look"] == look
        assert bool(noted(found, "10 of the pairs played")) == (name == "shown")


def test_dropping_one_case_is_free_only_if_the_conditions_tied_on_it(tmp_path):
    run(study(3.0, count=20), tmp_path)
    solved = [(line["case"], line["condition"]) for line in trials(tmp_path) if line["success"]]
    won = next(
        case for case, label in solved if label == "method" and (case, "retry") not in solved
    )
    tied = min({str(n) for n in range(20)} - {case for case, _ in solved})
    for dropped, look in [(tied, 1), (won, None)]:
        run(study(3.0, cases=[str(n) for n in range(20) if str(n) != dropped]), tmp_path)
        assert versus(report(tmp_path))["look"] == look


def test_a_rule_goes_on_until_the_bound_that_the_report_uses_is_met(tmp_path):
    run(study(3.0, cases="200-209", count=300, stopping=STOPPING), tmp_path)
    assert run(study(3.0, cases="0-199", count=300, stopping=STOPPING), tmp_path).complete
    result = versus(report(tmp_path))
    assert (result["look"], result["verdict"]) == (None, "helps")
    assert result["stopped"]["verdict"] == "helps"


def test_a_model_that_is_added_has_to_catch_up_before_there_is_a_verdict(tmp_path):
    config = study(6.0, count=60, stopping=STOPPING)
    run(config, tmp_path)
    config["models"]["other"] = config["models"]["m"]
    run(config, tmp_path, pilot=4)
    across = report(tmp_path)["across_settings"]["method"]
    assert across["verdict"] == "unclear"
    run(config, tmp_path)
    found = report(tmp_path)
    assert found["across_settings"]["method"]["verdict"] == "helps"
    assert [setting["analysed"] for setting in found["settings"]] == [30, 30]


def test_a_stop_on_one_family_does_not_speak_for_one_that_is_added(tmp_path):
    keys = {"count": 80, "families": 2, "stopping": STOPPING}
    run(study(6.0, cases=[str(n) for n in range(0, 80, 2)], **keys), tmp_path)
    assert versus(report(tmp_path))["stopped"]["pairs"] == 30
    run(study(6.0, **keys), tmp_path)
    assert versus(report(tmp_path))["stopped"]["pairs"] == 60


def test_options_that_repeat_a_stopped_study_change_nothing_and_the_bootstrap_is_refused(tmp_path):
    run(study(3.0, count=40, stopping=STOPPING), tmp_path)
    assert versus(report(tmp_path, primary="method", unit="case")) == versus(report(tmp_path))
    assert width(versus(report(tmp_path, baseline="method"), "retry")) > width(
        versus(report(tmp_path))
    )
    with pytest.raises(ConfigError, match="Leave the option out"):
        report(tmp_path, interval="bootstrap")


def test_a_look_across_settings_is_paid_for_though_each_had_a_gap(tmp_path):
    def config(limit, broken):
        config = study(limit=limit, broken=broken, mean=-30.0)
        config["models"]["other"] = config["models"]["m"]
        return config

    run(config(10, [3]), tmp_path)
    assert report(tmp_path)["across_settings"]["method"]["look"] == 1
    run(config(15, []), tmp_path)
    assert report(tmp_path)["across_settings"]["method"]["look"] == 2


def test_a_plan_keeps_its_pilot_when_the_limit_rises_but_not_for_other_families(tmp_path):
    run(study(limit=20), tmp_path / "run", pilot=10)
    planned = plan(study(limit=100), tmp_path)
    assert planned["settings"][0]["pilot_pairs"] == 10
    assert planned["expected_cost_usd"] == approx(planned["expected_cost_interval"][0], rel=0.5)

    other = tmp_path / "other"
    run(study(families=4, cases=[str(n) for n in range(0, 40, 4)]), other / "run", pilot=10)
    widened = plan(study(families=4), other)
    assert widened["expected_cost_usd"] is None
    assert "does not cover the families evenly" in widened["notes"][0]


def test_a_study_that_stopped_across_small_settings_is_no_diagnostic(tmp_path):
    config = study(6.0, count=40, stopping=STOPPING)
    config["environments"]["other"] = config["environments"]["lottery"] | {"count": 41, "mean": -2}
    run(config, tmp_path)
    found = report(tmp_path)
    assert found["across_settings"]["method"]["verdict"] == "helps"
    assert found["settings"][0]["analysed"] < 30
    assert not found["diagnostic"]


def test_void_calls_are_spent_once_and_not_forecast(tmp_path):
    config = study(mean=-30.0)
    run(config, tmp_path / "run", pilot=10)
    spent = report(tmp_path / "run")["ledger"]["total"]["cost_usd"]
    before = plan(config, tmp_path)["expected_cost_usd"]
    with Store(tmp_path / "run") as store:  # As if an outage had voided each trial once.
        columns = [row[1] for row in store.db.execute("PRAGMA table_info(calls)")]
        copied = [{"id": "NULL", "void": "1"}.get(name, name) for name in columns]
        store.db.execute(f"INSERT INTO calls SELECT {', '.join(copied)} FROM calls")
        store.db.commit()
    assert plan(config, tmp_path)["expected_cost_usd"] == approx(before + spent)
