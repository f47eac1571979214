"""Figures from the paper, and from the logs that Reflexion's authors published."""

import pytest
from pytest import approx

import vrl_core
from tests.reports.studies import entry, noted, paired, versus


def test_recoveries_give_the_papers_success_and_recovery_rates(analyse):
    def recovering(count):
        return [1] * 483 + [2] * count + [None] * (157 - count)

    families = [n % 64 for n in range(640)]
    report = analyse({"retry": recovering(76), "method": recovering(118)}, family=families)
    rates = [entry(report, label)[key] for key in ("sr", "rr") for label in ("method", "retry")]
    assert rates == approx([0.939, 0.873, 0.752, 0.484], abs=5e-4)
    assert versus(report)["sr_diff"] == approx(0.066, abs=5e-4)
    assert versus(report)["rr_diff"] == approx((118 - 76) / 157)


@pytest.mark.parametrize(
    ("wins", "losses", "gain", "p", "verdict"),
    [
        (16, 0, 0.16, 3.05e-5, "helps"),
        (17, 0, 0.17, 1.53e-5, "helps"),
        (15, 7, 0.08, 0.134, "unclear"),
    ],
)
def test_the_webshop_pairs(analyse, wins, losses, gain, p, verdict):
    result = versus(analyse(paired(wins, losses, 100)))
    assert (result["wins"], result["losses"], result["verdict"]) == (wins, losses, verdict)
    assert (result["sr_diff"], result["p"]) == approx((gain, p), rel=3e-3)
    assert (result["sr_interval"][0] < 0) == (verdict == "unclear")


def test_the_documented_json_example(analyse):
    outcomes = paired(15, 7, 100)
    report = analyse(outcomes | dict.fromkeys("abc", outcomes["retry"]))
    assert report["comparisons"] == 4
    assert versus(report)["sr_interval"] == approx([-0.01, 0.17], abs=5e-3)
    assert versus(report)["sr_interval_adjusted"] == approx([-0.04, 0.20], abs=5e-3)


def test_an_interval_and_the_exact_test_can_disagree(analyse):
    result = versus(analyse(paired(17, 7, 100)))
    assert result["verdict"] == "helps"
    assert result["p"] > 0.05


def test_the_timing_component(analyse):
    retry = [2] * 513 + [None] * 127
    method = [3] * 18 + [2] * 495 + [4] * 27 + [None] * 100
    result = versus(analyse({"retry": retry, "method": method}))
    assert result["avg_trials_timing"] == approx(0.028, abs=5e-4)
    assert result["avg_trials_recovery"] == approx(27 * (4 - 7) / 640)


def test_the_union_of_five_schedules(analyse):
    def recovering(cases):
        return [1] * 76 + [3 if n in cases else None for n in range(58)]

    spans = [range(33), range(10, 40), range(20, 49), range(5), range(30, 45)]
    report = analyse({f"schedule {n}": recovering(span) for n, span in enumerate(spans)})
    overlap = report["settings"][0]["overlap"]
    assert entry(report, "schedule 0")["sr"] == approx(0.813, abs=5e-4)
    assert (overlap["union"], overlap["failures"]) == (49, 58)
    assert overlap["by_exactly"] == [9, 9, 20, 17, 3, 0]
    assert list(overlap["alone"].values()) == [5, 0, 4, 0, 0]


@pytest.mark.parametrize(
    ("name", "cases", "retry", "reflexion"),
    [
        ("alfworld", 134, [84, 94, 97, 98, 100, 101, 101], [84, 103, 111, 113, 117, 118, 123]),
        ("webshop", 100, [33, 34, 34, 34], [33, 33, 34, 35]),
        ("hotpotqa", 100, [34] * 5, [32, 42, 48, 50, 51]),
    ],
)
def test_reflexions_curves(reference_data, name, cases, retry, reflexion):
    table = reference_data / "outcomes" / f"reflexion-{name}.csv"
    report = vrl_core.report(table, trials=len(retry))
    for label, solved in [("retry", retry), ("reflexion", reflexion)]:
        assert entry(report, label)["curve"] == approx([n / cases for n in solved])
    assert noted(report, "first trial was not shared") == (name == "hotpotqa")
