"""Sums up what a condition used and what went wrong. Its first trial counts, even if shared."""

import json
import math
from collections import Counter, defaultdict

import numpy as np

from vrl_core.inference.intervals import Mask
from vrl_core.runtime.store.tallies import Rows
from vrl_core.tools.report.analysis.outcomes import Outcomes, Setting, share
from vrl_core.tools.report.results.details import AdviceSize, MeanScore, Mishaps
from vrl_core.tools.report.results.spending import Cost, Spend


def spend(calls: Rows) -> Spend:
    """Add up answered calls."""

    def total(column: str) -> int:
        return int(calls[column].sum())

    count, estimated = total("calls"), total("estimated")
    unpriced = count - total("priced")
    dollars = float(calls["cost_usd"].sum())
    unmetered = total("unmetered")

    def known(*columns: str) -> int | None:
        return None if unmetered else sum(map(total, columns))

    def reported(column: str) -> int | None:
        """Only a server can tell these kinds of token, so an estimate leaves them unknown."""
        return None if count and estimated == count else known(column)

    return Spend(
        calls=count,
        tokens=known("input_tokens", "output_tokens"),
        input_tokens=known("input_tokens"),
        output_tokens=known("output_tokens"),
        cached_tokens=reported("cached_tokens"),
        cache_write_tokens=reported("cache_write_tokens"),
        reasoning_tokens=reported("reasoning_tokens"),
        cost_usd=None if unpriced or unmetered else dollars,
        priced_cost_usd=None if (count or unmetered) and unpriced == count else dollars,
        unpriced_calls=unpriced,
        estimated_calls=estimated,
        model_seconds=float(calls["seconds"].sum()),
        unmetered_trials=unmetered,
    )


def cost(setting: Setting, outcomes: Outcomes, pairs: Mask, trials: Rows, calls: Rows) -> Cost:
    """Add up what the analysed `pairs` used. `trials` has the rows of those pairs only."""
    calls = calls.compress(pairs[calls["pair"]])
    total = spend(calls)
    weights = setting.weights(pairs)[calls["pair"]] / max(setting.count_cases(pairs), 1)

    def by_trial(*columns: str) -> list[float]:
        if not pairs.any():
            return []
        spent = weights * sum(calls[column] for column in columns)
        sums = np.bincount(calls["trial"], spent, minlength=outcomes.trials + 1)[1:]
        return list(map(float, np.cumsum(sums)))

    return Cost(
        pairs=int(pairs.sum()),
        trials=len(trials),
        steps=int(trials["steps"].sum()),
        turns=int(trials["turns"].sum()),
        counts=_counts(trials) or None,
        spend=total,
        calls_by_role={
            role: int(calls["calls"][calls["role"] == role].sum())
            for role in sorted(set(calls["role"]))
        },
        seconds=float(trials["seconds"].sum() + calls["seconds"][calls["memory"]].sum()),
        tokens_curve=None if total.tokens is None else by_trial("input_tokens", "output_tokens"),
        cost_usd_curve=None if total.cost_usd is None else by_trial("cost_usd"),
    )


def _counts(trials: Rows) -> dict[str, int]:
    totals: Counter[str] = Counter()
    for recorded in filter(None, trials["counts"]):
        totals.update(json.loads(recorded))
    return dict(totals)


def mishaps(trials: Rows, calls: Rows) -> Mishaps:
    """Count the mishaps in all that was played, including pairs that are not analysed yet."""

    def stopped_by(reason: str) -> int:
        return int(calls["calls"][calls["stop_reason"] == reason].sum())

    steps, rejected = int(trials["steps"].sum()), int(trials["invalid"].sum())
    without_action = steps - int(trials["sent"].sum())
    return Mishaps(
        empty=stopped_by("empty"),
        length=stopped_by("length"),
        refusal=stopped_by("refusal"),
        overflow=stopped_by("overflow"),
        prompt_cut=stopped_by("prompt_cut"),
        rejected=stopped_by("rejected"),
        unusable_writer_replies=int(trials["unusable"].sum()),
        plugin_exceptions=int(trials["errors"].sum()),
        rejected_actions=rejected,
        replies_without_action=without_action,
        invalid_action_rate=share(rejected + without_action, steps),
        endings=dict(Counter(trials["ending"]).most_common()),
    )


def advice_size(trials: Rows) -> AdviceSize:
    """Measure the advice before later trials. `trials` are in order within each pair.

    What a memory recalls is in the guidance of every trial, so a later trial saw advice only if
    its guidance is longer than that of its pair's first trial.
    """
    is_first = trials["trial"] == 1
    pair_numbers = np.cumsum(is_first) - 1
    recalled = trials["guidance_chars"][is_first][pair_numbers[~is_first]]
    later = trials.compress(~is_first)
    size, numbers = later["advice_chars"], later["trial"]
    sums, counts = np.bincount(numbers, size)[2:], np.bincount(numbers)[2:]
    return AdviceSize(
        later_trials=len(later),
        advised=int(np.count_nonzero(size)),
        guided=int(np.count_nonzero(later["guidance_chars"] > recalled)),
        mean_chars=share(size.sum(), len(size)),
        max_chars=int(size.max(initial=0)),
        mean_chars_from_trial_2=list(map(share, sums, counts)),
    )


def scores(setting: Setting, pairs: Mask, trials: Rows) -> dict[str, MeanScore]:
    """Average the reward and each recorded score over the cases whose last trial has it."""
    ends_its_pair = np.diff(trials["pair"], append=-1) != 0
    last = trials.compress(ends_its_pair)
    weights = setting.weights(pairs)[last["pair"]]
    sums, cases = defaultdict[str, float](float), defaultdict[str, float](float)
    if len(last):
        sums["reward"] = float(weights @ last["reward"])
        cases["reward"] = float(weights.sum())
    recorded = json.loads(f"[{','.join(last['scores'])}]")
    for weight, named in zip(weights.tolist(), recorded, strict=True):
        for name, value in named.items():
            if value is not None and math.isfinite(value):
                sums[name] += weight * value
                cases[name] += weight
    return {name: MeanScore(sums[name] / cases[name], round(cases[name])) for name in sums}
