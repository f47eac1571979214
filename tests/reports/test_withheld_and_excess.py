"""A plugin that always raises gets no verdict, and a cap that was passed is stated."""

import json

import pytest
from pytest import approx

from tests.reports.rewriting import raise_in, rewrite
from tests.reports.studies import entry, model, noted, run, versus
from vrl_core import report


@pytest.mark.parametrize(("baseline", "label"), [("retry", "method"), ("method", "retry")])
def test_a_plugin_that_always_raised_gets_no_verdict_on_either_side(tmp_path, baseline, label):
    run(tmp_path, count=40)
    assert versus(report(tmp_path, baseline=baseline), label)["verdict"] != "unclear"
    raise_in(tmp_path, "arm = 'method'")
    found = report(tmp_path, baseline=baseline)
    result = versus(found, label)
    assert (result["verdict"], result["verdict_withheld"]) == ("unclear", True)
    assert "method raised in every one of its own trials, on 30 cases" in result["withheld_reason"]
    assert noted(found, "That is no measure of a method")
    assert "unclear (withheld)" in found.render()


def test_one_trial_without_an_exception_keeps_the_verdict(tmp_path):
    run(tmp_path, count=40)
    raise_in(tmp_path, "arm = 'method'")
    rewrite(
        tmp_path,
        "UPDATE trials SET error = NULL WHERE rowid = "
        "(SELECT min(rowid) FROM trials WHERE arm = 'method')",
    )
    assert versus(report(tmp_path))["verdict"] == "helps"


@pytest.mark.parametrize(("count", "withheld"), [(6, False), (7, True)])
def test_it_takes_five_cases_however_often_they_are_repeated(tmp_path, count, withheld):
    run(tmp_path, count=count, repeats=2)  # Cases 0 and 4 are solved in the shared first trial.
    raise_in(tmp_path, "arm = 'method'")
    assert versus(report(tmp_path))["verdict_withheld"] == withheld


def test_a_plugin_that_is_broken_in_one_setting_also_gets_no_verdict_across_them(tmp_path):
    run(tmp_path, models={"a": model(), "b": model()})
    raise_in(tmp_path, "arm = 'method' AND pair IN (SELECT id FROM pairs WHERE model = 'b')")
    found = report(tmp_path)
    assert [versus(found, setting=n)["verdict_withheld"] for n in (0, 1)] == [False, True]
    assert found["across_settings"]["method"]["verdict_withheld"]


def test_with_one_trial_an_actor_is_judged_on_its_first_trials(tmp_path):
    blinkered = {"update": "retry", "actor": {"plugin": "react", "window": 1}}
    run(tmp_path, {"method": blinkered}, trials=1)
    raise_in(tmp_path, "arm = (SELECT min(arm) FROM trials)")
    found = report(tmp_path)
    assert versus(found)["verdict_withheld"]
    assert sum("fault" in entry(found, label) for label in ("retry", "method")) == 1


def test_spending_above_a_cap_is_stated(tmp_path):
    run(tmp_path, limits={"cost_usd": 20, "tokens": 10_000_000})
    assert "over_limits" not in report(tmp_path)["ledger"]
    rewrite(tmp_path, "UPDATE calls SET cost_usd = 0.5")  # The 40 calls now cost exactly the cap.
    assert "over_limits" not in report(tmp_path)["ledger"]
    rewrite(tmp_path, "UPDATE calls SET cost_usd = 0.6, input_tokens = 0, output_tokens = 250001")
    found = report(tmp_path)
    over = {each["limit"]: each["excess"] for each in found["ledger"]["over_limits"]}
    assert over == approx({"cost_usd": 4, "tokens": 40})
    assert noted(found, "spent $24.00, which is $4.00 over its cap of $20.00 (limits.cost_usd)")
    assert noted(found, "40 tokens over its cap of 10,000,000 tokens (limits.tokens)")
    assert json.loads(found.render("json")) == found
