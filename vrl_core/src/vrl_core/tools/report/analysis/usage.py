"""What a condition used on each pair, as an exported table has it, and the sum of such rows."""

import itertools
import json
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from vrl_core.inference.intervals import Floats, Mask
from vrl_core.runtime.store.tallies import Rows
from vrl_core.tools.report.analysis.effort import spend
from vrl_core.tools.report.analysis.outcomes import Setting
from vrl_core.tools.report.results.spending import Cost
from vrl_core.tools.report.sources.source import ArmUsage

_REPORTED = ("cached_tokens", "cache_write_tokens", "reasoning_tokens")
"""Only a server can tell these, so an estimate leaves them unknown."""
_TOKENS = ("input_tokens", "output_tokens", *_REPORTED)
_ALWAYS_KNOWN = ("trials", "steps", "turns", "calls", "seconds", "model_seconds")
_DOUBTS = ("estimated_calls", "unpriced_calls", "unmetered_trials")
LEARNING = ("learning_tokens", "learning_cost_usd")
TOTALS = (
    *("trials", "steps", "tokens", "cost_usd", "turns", "calls", *_TOKENS, *LEARNING),
    *("seconds", "model_seconds", *_DOUBTS, "priced_cost_usd"),
)
"""Besides these, there is `calls_ROLE` for each role, and `count_NAME` for what episodes count."""
BY_TRIAL = ("tokens_by_trial", "cost_usd_by_trial")


def is_total(name: str) -> bool:
    return name in TOTALS or name.startswith(("calls_", "count_"))


def is_count(name: str) -> bool:
    """Tell whether a total is a whole number, and not dollars or seconds."""
    return name.startswith(("calls_", "count_")) or not name.endswith(("usd", "seconds"))


def usage_by_pair(pairs: int, trials: Rows, calls: Rows) -> list[ArmUsage]:
    """Split one condition's trials and calls in a setting by their pair."""

    def per_pair(rows: Rows, values: Floats | None) -> Floats:
        return np.bincount(rows["pair"], values, pairs).astype(float)

    tokens = calls["input_tokens"] + calls["output_tokens"]
    of_calls = {
        **{name: calls[name] for name in ("calls", "cost_usd", *_TOKENS)},
        **{
            f"calls_{role}": calls["calls"] * (calls["role"] == role) for role in set(calls["role"])
        },
        "tokens": tokens,
        "learning_tokens": tokens * calls["learning"],
        "learning_cost_usd": calls["cost_usd"] * calls["learning"],
        "model_seconds": calls["seconds"],
        "estimated_calls": calls["estimated"],
        "unpriced_calls": calls["calls"] - calls["priced"],
        "unmetered_trials": calls["unmetered"],
        "priced_cost_usd": calls["cost_usd"],
    }
    sums = {name: per_pair(calls, values) for name, values in of_calls.items()}
    sums |= {name: per_pair(trials, trials[name]) for name in ("steps", "turns", "seconds")}
    sums["trials"] = per_pair(trials, None)
    sums["seconds"] += per_pair(calls, calls["seconds"] * calls["memory"])
    sums |= _counts(pairs, trials)

    unmetered, unpriced = sums["unmetered_trials"] > 0, sums["unpriced_calls"] > 0
    all_estimated = (sums["calls"] > 0) & (sums["estimated_calls"] == sums["calls"])
    unknown = {
        **dict.fromkeys(["tokens", "learning_tokens", *_TOKENS], unmetered),
        **dict.fromkeys(_REPORTED, unmetered | all_estimated),
        **dict.fromkeys(["cost_usd", "learning_cost_usd"], unmetered | unpriced),
        "priced_cost_usd": (unmetered | unpriced) & (sums["unpriced_calls"] == sums["calls"]),
    }
    columns = [_or_none(values, unknown.get(name)) for name, values in sums.items()]
    lengths = sums["trials"].astype(np.intp)
    np.maximum.at(lengths, calls["pair"], calls["trial"])
    by_trial = [
        _by_trial(calls, values, lengths, unknown[name])
        for name, values in [("tokens", tokens), ("cost_usd", calls["cost_usd"])]
    ]
    totals = (dict(zip(sums, row, strict=True)) for row in zip(*columns, strict=True))
    return list(map(ArmUsage, totals, *by_trial))


def _or_none(values: Floats, unknown: Mask | None) -> list[float | None]:
    cells = values.astype(object)
    if unknown is not None:
        cells[unknown] = None
    return list(cells.tolist())


def _counts(pairs: int, trials: Rows) -> dict[str, Floats]:
    counts: dict[str, Floats] = defaultdict(lambda: np.zeros(pairs))
    for pair, recorded in trials[["pair", "counts"]].tolist():
        for name, count in json.loads(recorded).items() if recorded else ():
            counts[f"count_{name}"][pair] += count
    return counts


def _by_trial(
    calls: Rows, values: Floats, lengths: Rows, unknown: Mask
) -> list[list[float] | None]:
    spent = np.zeros((len(lengths), lengths.max(initial=0)))
    np.add.at(spent, (calls["pair"], calls["trial"] - 1), values)
    rows = zip(spent.tolist(), lengths.tolist(), unknown.tolist(), strict=True)
    return [None if is_unknown else row[:length] for row, length, is_unknown in rows]


def cost_of(
    setting: Setting, label: str, pairs: Mask, usage: Sequence[ArmUsage | None]
) -> Cost | None:
    """Add up what the analysed `pairs` used. Return None if any of them does not say."""
    rows = [used for used, analysed in zip(usage, pairs, strict=True) if analysed and used]
    if len(rows) < pairs.sum() or not all(map(_is_whole, rows)):
        return None
    sums: dict[str, float] = defaultdict(float)
    for row in rows:
        for name, value in row.totals.items():
            if value is not None:
                sums[name] += value
    dollars = [(row.totals.get("cost_usd"), row.totals.get("priced_cost_usd")) for row in rows]
    as_calls = {
        **{name: sums[name] for name in ("calls", *_TOKENS)},
        "estimated": sums["estimated_calls"],
        "priced": sums["calls"] - sums["unpriced_calls"],
        "unmetered": sums["unmetered_trials"],
        "cost_usd": sum(whole or part or 0 for whole, part in dollars),
        "seconds": sums["model_seconds"],
    }
    total = spend(np.array([tuple(as_calls.values())], [(name, "f8") for name in as_calls]))
    roles = {role: calls for role, calls in _prefixed(sums, "calls_").items() if calls}
    if total.unmetered_trials:
        roles.setdefault("actor", 0)
    weights = (setting.weights(pairs)[pairs] / max(setting.count_cases(pairs), 1)).tolist()
    trials = setting.outcomes[label].trials
    return Cost(
        pairs=len(rows),
        trials=round(sums["trials"]),
        steps=round(sums["steps"]),
        turns=round(sums["turns"]),
        counts=_prefixed(sums, "count_") or None,
        spend=total,
        calls_by_role=dict(sorted(roles.items())),
        seconds=float(sums["seconds"]),
        tokens_curve=_curve([row.tokens_by_trial for row in rows], weights, trials),
        cost_usd_curve=_curve([row.cost_usd_by_trial for row in rows], weights, trials),
    )


def _is_whole(row: ArmUsage) -> bool:
    """Tell whether a row has every total that it does not itself declare to be unknown."""
    needed = [*_ALWAYS_KNOWN, *_DOUBTS]
    if not row.totals.get("unmetered_trials"):
        needed += ["input_tokens", "output_tokens"]
        if not row.totals.get("unpriced_calls"):
            needed.append("cost_usd")
    return all(row.totals.get(name) is not None for name in needed)


def _prefixed(sums: dict[str, float], prefix: str) -> dict[str, int]:
    return {k.removeprefix(prefix): round(n) for k, n in sums.items() if k.startswith(prefix)}


def _curve(
    rows: Sequence[Sequence[float] | None], weights: Sequence[float], trials: int
) -> list[float] | None:
    """Return what the mean case had used by the end of each trial."""
    known = [row for row in rows if row is not None]
    if len(known) < len(rows):
        return None
    spent = [0.0] * max([trials, *map(len, known)]) if known else []
    for row, weight in zip(known, weights, strict=True):
        for trial, amount in enumerate(row):
            spent[trial] += weight * amount
    return list(itertools.accumulate(spent))
