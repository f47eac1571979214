"""Which cases a limit takes, and the order in which they are played."""

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from vrl_core import Case
from vrl_core.runtime.study.order import evenly, shuffled


def typed(sizes):
    return [Case(f"{k}/{n}", task=f"type {k}") for k, size in enumerate(sizes) for n in range(size)]


@given(st.lists(st.integers(2, 40), min_size=1, max_size=8), st.integers(1, 100))
def test_a_limit_takes_evenly_and_a_higher_one_only_adds(sizes, limit):
    cases = typed(sizes)
    taken = evenly(cases, limit)
    counts = Counter(cases[ordinal].task for ordinal in taken)
    for kind, size in enumerate(sizes):
        assert counts[f"type {kind}"] >= min(size, max(counts.values()) - 1)
    assert len(taken) == min(limit, len(cases))
    assert set(taken) <= set(evenly(cases, limit + 7))


@given(st.lists(st.integers(2, 60), min_size=1, max_size=6), st.integers(0, 9), st.floats(0, 1))
def test_every_prefix_has_each_type_in_proportion(sizes, seed, share):
    cases = typed(sizes)
    prefix = shuffled(cases, seed, None)[: round(share * len(cases))]
    counts = Counter(cases[ordinal].task for ordinal in prefix)
    for kind, size in enumerate(sizes):
        due = len(prefix) * size / len(cases)
        assert abs(counts[f"type {kind}"] - due) <= 1 + len(sizes) * size / len(cases)
