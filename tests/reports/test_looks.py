"""The statistics of looks and stopping, on arrays."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import multivariate_normal, norm

from benchmarks import looks as looking
from benchmarks import stopping, worlds
from vrl_core import Case
from vrl_core.inference.claims import ACROSS, Claim, Claims, ClaimScope, Groups
from vrl_core.inference.cost import forecast
from vrl_core.inference.intervals import Estimate, Sample
from vrl_core.inference.looks import Look, anytime_level, fixed_level, paid_looks
from vrl_core.inference.power import Benchmark, cases_needed, smallest_effect
from vrl_core.inference.prefix import in_proportion, reach
from vrl_core.inference.stopping import Rule, Series
from vrl_core.inference.units import Units
from vrl_core.runtime.study.order import shuffled


def differences(wins, losses, cases):
    return np.array([1.0] * wins + [-1.0] * losses + [0.0] * (cases - wins - losses))


def test_two_looks_spend_what_the_bivariate_normal_says():
    looks = [Look(100, 100), Look(200, 200)]
    z = norm.isf([fixed_level(0.05, looks[:n]) / 2 for n in (1, 2)])
    joint = multivariate_normal(cov=[[1, 0.5**0.5], [0.5**0.5, 1]])
    assert 1 - joint.cdf(z, lower_limit=-z) == approx(0.05 * (0.92 + 0.05 / 2), abs=5e-5)


def test_one_look_costs_under_three_points_of_power_at_any_effect():
    z = norm.isf(fixed_level(0.05, [Look(100, 100)]) / 2)
    assert 0 < 2 * norm.cdf((z - norm.isf(0.025)) / 2) - 1 < 0.03


def test_a_plan_that_is_cut_down_to_what_was_seen_gets_no_full_look():
    assert paid_looks([Look(60, 500, paid=False)], 61, 61) == (Look(61, 500),)
    assert paid_looks([Look(10, 500, paid=False)], 100, 100) == (Look(100, 100),)
    assert paid_looks([Look(3, 3)], 100, 100) == (Look(100, 100),)
    assert paid_looks([Look(50, 50)], 70, 100) == ()


@pytest.mark.parametrize("history", looking.HISTORIES)
def test_no_history_of_looks_gives_more_than_its_share_of_false_verdicts(history):
    """The walk is normal, which is the hardest case: no pseudo-units make it cautious."""
    looks = looking.HISTORIES[history]
    seen = np.array([look.seen for look in looks])
    steps = np.random.default_rng(0).normal(0, np.diff(seen, prepend=0) ** 0.5, (40_000, len(seen)))
    limits = norm.isf(np.array(list(looking.levels(looks))) / 2) * seen**0.5
    assert (abs(steps.cumsum(axis=1)) > limits).any(axis=1).mean() <= 0.05


def test_an_unplanned_look_is_stricter_than_a_capped_one():
    assert anytime_level(0.05, 60) < fixed_level(0.05, [Look(60, 500)]) < 0.046


def test_the_score_interval_is_tangos():
    """At zero, Tango's statistic is McNemar's. With no pair differing, the ends are z²/(n + z²)."""
    level = 2 * norm.sf(10 / 24**0.5)
    assert Estimate.of([Sample(differences(17, 7, 100))]).score_interval(level)[0] == approx(
        0, abs=1e-6
    )
    end = norm.isf(0.025) ** 2 / (50 + norm.isf(0.025) ** 2)
    assert Estimate.of([Sample(np.zeros(50))]).score_interval(0.05) == approx([-end, end])


@given(
    st.lists(st.sampled_from([-1, -0.5, 0, 1 / 3, 1]), min_size=1, max_size=40),
    st.integers(1, 25),
    st.sampled_from(["case", "family"]),
)
def test_intervals_hold_the_estimate_and_widen_as_the_level_falls(values, families, unit):
    units = Units.of(range(len(values)), [f"f{n % families}" for n in range(len(values))], unit)
    estimate = Estimate.of([units.sample(np.array(values, float), np.ones(len(values), bool))])
    for interval in (estimate.interval, estimate.score_interval):
        (low, high), (lowest, highest) = interval(0.05), interval(0.001)
        assert -1 <= lowest <= low <= estimate.mean + 1e-9
        assert estimate.mean - 1e-9 <= high <= highest <= 1
        assert low < high


def test_differences_between_strata_do_not_count_as_chance():
    values = np.concatenate([differences(28, 0, 30), differences(0, 20, 30)])
    plain, stratified = (
        Estimate.of([Sample(values, strata=s)]) for s in (None, np.arange(60) // 30)
    )
    assert stratified.error < plain.error / 2
    assert Estimate.of([Sample(values, strata=np.zeros(60, int))]) == plain


@pytest.mark.parametrize(
    ("states", "expected"),
    [
        ("ff.ff", 2),
        ("ffxff", 5),
        ("ffxxff", 2),
        ("f" * 10 + "x" + "f" * 19 + ".f", 30),
        ("f" * 39 + "x", 40),
        ("f" * 39 + "xx...", 39),
        ("fx" * 50, 3),
    ],
)
def test_a_prefix_passes_a_few_faults_and_nothing_in_flight(states, expected):
    """`f` is finished, `x` was left by a fault, and `.` is still to come."""
    marks = np.array(list(states))
    assert reach(marks == "f", marks != ".") == expected


def series(worst, best=None, tried=None):
    count = len(worst)
    tried = np.arange(count) < (tried or count)
    units = Units.of(range(count), [None] * count)
    return Series([(np.arange(count), units)], worst, worst if best is None else best, tried)


def test_a_rule_stops_for_each_reason_and_waits_for_outcomes():
    rule, ones = Rule(0.1), np.ones(200, int)
    verdicts = [rule.decide(series(ones * gain), 0.05).verdict for gain in (1, -1, 0)]
    assert verdicts == ["helps", "hurts", "no-gain"]
    waiting = rule.decide(series(ones, tried=29), 0.05)
    assert (waiting.verdict, waiting.next_look) == ("unclear", 30)


def test_a_rule_gives_no_verdict_from_the_pairs_that_faults_leave():
    gaps = np.arange(200) % 4 == 0
    assert Rule(0.1).decide(series(1 - gaps, np.ones(200, int)), 0.05).verdict == "unclear"


@given(st.integers(4, 400), st.integers(1, 400), st.integers(1, 60))
def test_more_cases_leave_the_looks_that_were_passed_as_they_were(planned, added, every):
    rule = Rule(0.1, every)
    before = list(rule.looks(planned))
    after = list(rule.looks(planned + added, [Look(planned, planned)]))
    assert after[: len(before)] == before
    assert [look.seen for look in after] == sorted({look.seen for look in after})
    assert after[-1].seen == planned + added


def test_a_rule_gives_a_plan_that_is_cut_down_no_full_look_and_a_trial_run_no_look():
    rule = Rule(0.1)
    assert list(rule.looks(55, [Look(55, 500)]))[-1] == Look(55, 500)
    assert list(rule.looks(100, [Look(3, 3)])) == list(rule.looks(100))


@pytest.mark.parametrize("unit", ["case", "family"])
@pytest.mark.parametrize("sizes", [[60] * 3, [10] * 64, [2, 3, 5, 8, 13, 21, 90], [200] + [2] * 30])
def test_a_new_order_is_in_proportion_at_every_look(sizes, unit):
    family_of = np.repeat(np.arange(len(sizes)), sizes)
    cases = [Case(str(n), f"family {family}") for n, family in enumerate(family_of)]
    for seed in range(5):
        ordered = family_of[shuffled(cases, seed, unit)]
        for look in Rule(0.1).looks(len(cases)):
            assert in_proportion(ordered, np.arange(len(cases)) < look.seen)
    assert not in_proportion(family_of, family_of == family_of[-1 if sizes[-1] > 2 else 0])


@pytest.mark.parametrize("gain", [0, stopping.EFFECT])
def test_stopping_keeps_its_error_rate_and_its_coverage(gain):
    false, covered = stopping.errors(worlds.WEBSHOP, 200, [gain], 300)
    assert false <= 0.06
    assert covered >= 0.93


def test_stopping_saves_trials():
    fixed, stopped = (
        stopping.trials(design, worlds.WEBSHOP, 300, (0, 0, -0.6, 1.5), 40)
        for design in (stopping.fixed, stopping.stopped)
    )
    assert fixed / stopped > 1.5


def claims(labels, primary=None, models="x"):
    places = [ClaimScope("e", model, None, dict.fromkeys(labels, True)) for model in models]
    return Claims.of(places, "retry", primary)


def test_one_primary_method_has_one_primary_verdict_whatever_else_is_compared():
    groups = Groups.of(claims("abcd", ["a"], models="xyz"))
    assert groups.primary == {Claim("a", "retry", ACROSS)}
    assert (groups.primary_count, groups.secondary_count) == (1, 15)


@pytest.mark.parametrize(
    ("before", "now", "count"),
    [
        (claims("abc"), claims("a"), 3),
        (claims("abc"), claims("abc", ["a"]), 3),
        (claims("abc", ["a"]), claims("abc", ["b"]), 3),
        (claims("abc", ["a"]), claims("abcd", ["d"]), 2),
        (claims("abc", ["a"]), claims("abcd", ["a"]), 1),
    ],
)
def test_a_later_change_never_narrows_the_primary_group(before, now, count):
    assert Groups.of(now, [before]).primary_count == count


def test_the_cases_needed_are_those_whose_smallest_effect_is_the_gain():
    cases = cases_needed(0.1, [Benchmark(1)], 0.044)
    assert smallest_effect([Benchmark(cases)], 0.044) == approx(0.1, abs=0.001)
    assert cases_needed(0.1, [Benchmark(1)] * 3, 0.044) < cases / 2
    assert cases_needed(0.1, [Benchmark(1, compared=30, differing=15)], 0.044) > cases
    assert cases_needed(0.05, [Benchmark(1, families=3)], 0.044) is None


def test_a_forecast_holds_a_cost_that_a_few_pairs_make_up():
    random, held = np.random.default_rng(0), []
    for _ in range(500):
        costs = np.where(random.random(300) < 0.08, 60, 1) * random.lognormal(0, 0.5, 300)
        rest = forecast(costs[:30], 270, dearest=60)
        held.append(rest.low <= costs[30:].sum() <= rest.high)
    assert np.mean(held) >= 0.9
