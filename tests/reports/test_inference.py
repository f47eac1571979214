import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from benchmarks import coverage
from tests.reports.studies import entry, noted, paired, versus
from vrl_core.inference.intervals import Inference, Sample, critical, exact_p
from vrl_core.inference.power import Benchmark, smallest_effect


@given(st.integers(0, 600), st.integers(0, 600))
def test_the_exact_test_is_twice_the_smaller_tail_of_a_fair_coin(wins, losses):
    tosses = wins + losses
    ways = sum(math.comb(tosses, heads) for heads in range(min(wins, losses) + 1))
    assert exact_p(wins, losses) == approx(min(1, 2 * ways / 2**tosses), rel=1e-6, abs=1e-200)


@pytest.mark.parametrize(
    ("level", "freedom", "printed"),
    [
        (0.05, 5, 2.571),
        (0.05, 30, 2.042),
        (0.01, 10, 3.169),
        (0.001, 20, 3.850),
        (0.05, math.inf, 1.960),
        (0.001, math.inf, 3.291),
    ],
)
def test_critical_values_are_those_of_the_t_table(level, freedom, printed):
    assert critical(level, freedom) == approx(printed, abs=5e-4)


@given(st.floats(-7, -1))
def test_critical_values_follow_the_closed_forms_far_into_the_tail(log_level):
    level = 10**log_level
    assert critical(level, 1) == approx(1 / math.tan(math.pi * level / 2), rel=1e-5)
    assert critical(level, 2) == approx((2 / (level * (2 - level)) - 2) ** 0.5, rel=1e-5)
    assert math.erfc(critical(level) / 2**0.5) == approx(level, rel=1e-5)


def test_cases_get_bonett_and_prices_interval(analyse):
    gained, lost = 4 / 52, 2 / 52
    margin = 1.959964 * ((gained + lost - (gained - lost) ** 2) / 52) ** 0.5
    expected = [gained - lost - margin, gained - lost + margin]
    assert versus(analyse(paired(3, 1, 50)))["sr_interval"] == approx(expected)


def test_families_get_t_with_two_pseudo_families_and_the_sign_test(analyse):
    result = versus(analyse(paired(25, 5, 80), family=[n // 10 for n in range(80)], unit="family"))
    # The families' differences are 1, 1 and six zeros, and the pseudo-families' 0.5 and -0.5.
    mean, variance, t_with_9_degrees = 0.2, (2.5 - 10 * 0.2**2) / 9, 2.262157
    margin = t_with_9_degrees * (variance / 10) ** 0.5
    assert result["sr_interval"] == approx([mean - margin, mean + margin], abs=1e-5)
    assert [result[key] for key in ("unit", "test", "wins", "losses")] == ["family", "sign", 2, 0]
    assert (result["case_wins"], result["case_losses"]) == (25, 5)


def test_families_weigh_equally_and_the_report_says_so(analyse):
    report = analyse(paired(30, 0, 40), family=["large"] * 30 + ["small"] * 10, unit="family")
    assert (entry(report)["sr"], versus(report)["sr_diff"]) == (0.75, 0.5)
    assert noted(report, "Families differ in size")
    large = report["settings"][0]["families"]["large"]["conditions"]["method"]
    assert [large[key] for key in ("sr_diff", "rr", "avg_trials", "avg_trials_diff")] == [
        1,
        1,
        2,
        -5,
    ]


@pytest.mark.parametrize("family", [["only"] * 50, range(50)])
def test_one_family_or_one_case_in_each_leaves_the_case_as_the_unit(analyse, family):
    assert versus(analyse(paired(9, 1, 50), family=family)) == versus(analyse(paired(9, 1, 50)))


def test_repeating_the_same_outcomes_adds_no_confidence(analyse):
    once = paired(6, 2, 40)
    thrice = {label: firsts * 3 for label, firsts in once.items()}
    report = analyse(thrice, case=list(range(40)) * 3, repeat=[n // 40 for n in range(120)])
    assert report["settings"][0]["planned"] == 40
    assert versus(report)["sr_interval"] == approx(versus(analyse(once))["sr_interval"])


def test_repeats_are_averaged_within_their_case(analyse):
    outcomes = {"retry": [None] * 4, "method": [2, None, None, 2]}
    report = analyse(outcomes, case="aaab", repeat=[1, 2, 3, 1])
    assert entry(report)["sr"] == versus(report)["sr_diff"] == approx((1 / 3 + 1) / 2)


def test_the_bootstrap_finds_the_percentiles_of_all_possible_resamples(analyse):
    chances = np.ones(1)  # Those of each total, from the lowest up, as pairs are drawn one by one.
    for _ in range(400):
        chances = np.convolve(chances, [25 / 400, 315 / 400, 60 / 400])
    totals = np.searchsorted(chances.cumsum(), [0.025, 0.975]) - 400
    result = versus(analyse(paired(60, 25, 400), interval="bootstrap"))
    assert result["sr_interval"] == approx(totals / 400, abs=0.003)


def test_the_verdict_comes_from_the_adjusted_interval(analyse):
    outcomes = paired(17, 7, 100)
    result = versus(analyse(outcomes | {"other": outcomes["retry"]}))
    assert result["sr_interval"][0] > 0 > result["sr_interval_adjusted"][0]
    assert result["verdict"] == "unclear"


def test_any_condition_can_be_the_baseline(analyse):
    assert versus(analyse(paired(20, 0, 100), baseline="method"), "retry")["verdict"] == "hurts"


def test_hazard_is_among_the_cases_still_unsolved(analyse):
    report = analyse({"retry": [1, 2, 2, 4], "method": [1, 2, 2, 2]}, trials=3)
    assert entry(report, "retry")["hazard"] == approx([1 / 4, 2 / 3, 0])
    assert entry(report)["hazard"] == [1 / 4, 1, None]


def test_models_on_the_same_cases_are_not_independent_evidence(analyse):
    once = paired(10, 4, 60)
    thrice = {label: firsts * 3 for label, firsts in once.items()}
    column = [n // 60 for n in range(180)]
    models = analyse(thrice, case=list(range(60)) * 3, model=column)["across_settings"]["method"]
    worlds = analyse(thrice, case=list(range(60)) * 3, environment=column)["across_settings"][
        "method"
    ]
    assert models["sr_interval"] == approx(versus(analyse(once))["sr_interval"])
    assert np.ptp(worlds["sr_interval"]) == approx(np.ptp(models["sr_interval"]) / 3**0.5)
    assert models["measures"]["curve"] == approx(entry(analyse(once))["curve"])
    assert (models["settings"], models["ahead_in"], models["helps_in"]) == (3, 3, 0)


def test_an_unfinished_arm_changes_no_other_comparison(analyse):
    outcomes = paired(15, 2, 60)
    whole = analyse(outcomes | {"late": [2] * 60})
    partial = analyse(outcomes | {"late": [2] * 5 + [...] * 55})
    assert entry(partial) == entry(whole)
    assert entry(partial, "retry") == entry(whole, "retry")
    assert (whole["complete"], partial["complete"]) == (True, False)


@pytest.mark.parametrize(("dropped", "verdict"), [(1, "helps"), (25, "unclear")])
def test_no_verdict_is_given_that_the_worst_case_would_overturn(analyse, dropped, verdict):
    outcomes = paired(20, 0, 70)
    outcomes["retry"] += [2] * dropped
    outcomes["method"] += [...] * dropped
    report = analyse(outcomes)
    result, planned = versus(report), 70 + dropped
    assert result["sr_interval_adjusted"][0] > 0
    assert result["missing"]["worst_diff"] == approx((20 - dropped) / planned)
    assert result["missing"]["best_diff"] == approx(20 / planned)
    assert result["verdict"] == verdict
    assert ("unclear (withheld)" in report.render()) == (verdict == "unclear")
    assert [report["settings"][0][key] for key in ("planned", "analysed", "unfinished")] == [
        planned,
        70,
        dropped,
    ]


def test_a_small_sample_is_labelled_a_diagnostic(analyse):
    assert "diagnostic" in analyse(paired(3, 0, 8)).render().splitlines()[0]
    assert "diagnostic" not in analyse(paired(3, 0, 100)).render()


DEGENERATE = {
    "all solved": ({"retry": [1] * 5, "method": [1] * 5}, {}),
    "none solved": ({"retry": [None] * 5, "method": [None] * 5}, {}),
    "no pair differs": ({"retry": [1, 2, None], "method": [1, 2, None]}, {}),
    "one case": (paired(1, 0, 1), {}),
    "one family": (paired(1, 0, 4), {"family": "aaaa"}),
    "one condition": ({"retry": [1, None]}, {}),
    "no partner": ({"retry": [1, ...], "method": [..., 2]}, {}),
}


@pytest.mark.parametrize("interval", ["default", "bootstrap"])
@pytest.mark.parametrize("name", DEGENERATE)
def test_degenerate_outcomes_give_no_nan_in_any_format(analyse, name, interval):
    outcomes, columns = DEGENERATE[name]
    report = analyse(outcomes, interval=interval, **columns)
    assert json.loads(report.render("json")) == report
    for format in ("text", "markdown", "latex", "html")[: 4 if interval == "default" else 1]:
        assert "nan" not in report.render(format, full=True).lower().replace("dominant", "")
    if interval == "default" and "method" in outcomes:
        assert versus(report)["verdict"] == "unclear"


firsts = st.sampled_from([1, 2, 3, 5, None, None])
rows = st.tuples(firsts, firsts | st.just(...), st.sampled_from("ab"), st.booleans())


@settings(max_examples=80)
@given(st.lists(rows, min_size=1, max_size=25), st.integers(1, 4), st.integers(1, 4), st.booleans())
def test_the_measures_agree_with_each_other(analyse, rows, trials, size, shared):
    retry = [row[0] for row in rows]
    method = [b if b is ... or not shared or (a == 1) == (b == 1) else a for a, b, *_ in rows]
    method[0] = retry[0]
    columns = {"family": [n // size for n in range(len(rows))], "model": [row[2] for row in rows]}
    report = analyse({"retry": retry, "method": method}, trials, **columns)
    assert json.loads(report.render("json")) == report
    own, result = entry(report), versus(report)
    assert own["auc"] == approx((trials + 1 - own["avg_trials"]) / trials)
    assert own["curve"] == sorted(own["curve"])
    assert own["sr"] == approx(1 - np.prod([1 - (rate or 0) for rate in own["hazard"]]))
    parts = result["avg_trials_recovery"] + result["avg_trials_timing"]
    assert result["avg_trials_diff"] == approx(parts) == approx(-trials * result["auc_diff"])
    for key in ("sr", "auc", "avg_trials", *["rr"] * (result["rr_diff"] is not None)):
        (low, high), (lowest, highest) = (
            result[f"{key}_interval"],
            result[f"{key}_interval_adjusted"],
        )
        assert lowest <= low <= result[f"{key}_diff"] + 1e-12 <= high + 2e-12 <= highest + 2e-12
    if gap := result["missing"]:
        assert gap["worst_diff"] <= gap["best_diff"]


@pytest.mark.parametrize("design", coverage.DESIGNS)
def test_the_default_interval_keeps_its_coverage(design):
    assert coverage.coverage(design, "default", 1500)[0] >= 0.93


def test_the_smallest_effect_is_found_four_times_in_five():
    gain, random = smallest_effect([Benchmark(100)], 0.0125), np.random.default_rng(0)
    draws = random.choice([1, -1, 0], (2000, 100), p=[0.05 + gain, 0.05, 0.9 - gain])
    found = [Inference(levels=(0.05, 0.0125)).intervals([Sample(draw)])[1][0] > 0 for draw in draws]
    assert np.mean(found) == approx(0.8, abs=0.04)


def test_the_smallest_effect_follows_the_design():
    def effect(cases=640, level=0.05, **design):
        return smallest_effect([Benchmark(cases, **design)], level)

    assert effect(plays=3) < effect() < effect(level=0.002)
    assert effect() < effect(families=64) < effect(families=8)
    assert effect(2) is None
