"""What a condition used, and what went wrong on the way. Its first trial counts, shared or not."""

import json
import math
from collections import Counter, defaultdict

import numpy as np

from vrl_core.runtime.store.tallies import MISHAPS, TOKENS, Rows
from vrl_core.tools.report.analysis.outcomes import Arm, Data, Mask, Setting, share


def usage(calls: Rows) -> Data:
    """Sums over answered calls. What is unknown is None."""
    count, estimated = int(calls["calls"].sum()), int(calls["estimated"].sum())
    tokens = {name: int(calls[name].sum()) for name in TOKENS}
    unpriced, dollars = count - int(calls["priced"].sum()), float(calls["cost_usd"].sum())
    unreported = dict.fromkeys(TOKENS[2:] if count and estimated == count else ())
    return {
        "calls": count,
        "tokens": tokens["input_tokens"] + tokens["output_tokens"],
        **(tokens | unreported),
        "cost_usd": None if unpriced else dollars,
        "priced_cost_usd": None if count and unpriced == count else dollars,
        "unpriced_calls": unpriced,
        "estimated_calls": estimated,
        "model_seconds": float(calls["seconds"].sum()),
    }


def cost(setting: Setting, arm: Arm, pairs: Mask, trials: Rows, calls: Rows) -> Data:
    """Totals over the analysed pairs, and what one case had used by the end of each trial."""
    calls = calls.compress(pairs[calls["pair"]])
    total = usage(calls)
    weights = setting.weights(pairs)[calls["pair"]] / max(setting.count_cases(pairs), 1)

    def by_trial(*columns: str) -> list[float]:
        spent = weights * sum(calls[column] for column in columns)
        sums = np.bincount(calls["trial"], spent, minlength=arm.trials + 1)[1:].astype(float)
        return list(map(float, np.cumsum(sums))) if pairs.any() else []

    return {
        "pairs": int(pairs.sum()),
        "trials": len(trials),
        "steps": int(trials["steps"].sum()),
        "turns": int(trials["turns"].sum()),
        **total,
        "calls_by_role": {
            role: int(calls["calls"][calls["role"] == role].sum())
            for role in sorted(set(calls["role"]))
        },
        "seconds": float(trials["seconds"].sum() + calls["seconds"][calls["memory"]].sum()),
        "tokens_curve": by_trial("input_tokens", "output_tokens"),
        "cost_usd_curve": None if total["cost_usd"] is None else by_trial("cost_usd"),
    }


def mishaps(trials: Rows, calls: Rows) -> Data:
    """Counts over all that was played, also on pairs that are not analysed yet."""
    steps, rejected = int(trials["steps"].sum()), int(trials["invalid"].sum())
    unreadable = steps - int(trials["sent"].sum())
    return {
        **{name: int(calls["calls"][calls["stop_reason"] == name].sum()) for name in MISHAPS},
        "unusable_writer_replies": int(trials["unusable"].sum()),
        "plugin_exceptions": int(trials["errors"].sum()),
        "rejected_actions": rejected,
        "replies_without_action": unreadable,
        "invalid_action_rate": share(rejected + unreadable, steps),
        "endings": dict(Counter(trials["ending"]).most_common()),
    }


def memory(trials: Rows) -> Data:
    later = trials.compress(trials["trial"] > 1)
    size, numbers = later["advice_chars"], later["trial"]
    sums, counts = np.bincount(numbers, size)[2:], np.bincount(numbers)[2:]
    return {
        "later_trials": len(later),
        "advised": int(np.count_nonzero(size)),
        "guided": int(np.count_nonzero(later["guidance_chars"])),
        "mean_chars": share(size.sum(), len(size)),
        "max_chars": int(size.max(initial=0)),
        "mean_chars_from_trial_2": list(map(share, sums, counts)),
    }


def scores(setting: Setting, pairs: Mask, trials: Rows) -> Data:
    """The reward and each recorded score: its mean over the cases' last trials that have it."""
    last = trials.compress(np.diff(trials["pair"], append=-1) != 0)
    weights = setting.weights(pairs)[last["pair"]]
    sums: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
    if len(last):
        sums["reward"] = [float(weights @ last["reward"]), float(weights.sum())]
    recorded = json.loads(f"[{','.join(last['scores'])}]")
    for weight, named in zip(weights.tolist(), recorded, strict=True):
        for name, value in named.items():
            if math.isfinite(value):
                sums[name][0] += weight * value
                sums[name][1] += weight
    return {name: {"mean": total / n, "cases": round(n)} for name, (total, n) in sums.items()}
