"""Measures how far each later trial's actions are from those of the nearest earlier trial."""

import json

import numpy as np
from rapidfuzz.distance.Levenshtein import normalized_distance

from vrl_core.runtime.store.tallies import Rows
from vrl_core.tools.report.analysis.outcomes import share
from vrl_core.tools.report.results.details import Novelty, NoveltyBin

EDGES = (0.0, 0.25, 0.5, 0.75, 1.0)


def novelty(trials: Rows) -> Novelty:
    """An edit adds, drops or replaces one whole action. `trials` are in order within each pair."""
    retried = trials.compress(np.isin(trials["pair"], trials["pair"][trials["trial"] > 1]))
    played = json.loads(f"[{','.join(retried['actions'])}]")
    distances: list[float] = []
    earlier: list[list[str]] = []
    for trial, actions in zip(retried["trial"].tolist(), played, strict=True):
        if trial == 1:
            earlier = [actions]
        elif actions in earlier:
            distances.append(0.0)
        else:
            distances.append(min([normalized_distance(actions, e) for e in earlier], default=1.0))
            earlier.append(actions)
    bins = np.digitize(distances, EDGES[1:-1])
    solved = retried["ending"][retried["trial"] > 1] == "success"
    counts = np.bincount(bins, minlength=len(EDGES) - 1).tolist()
    recovered = np.bincount(bins[solved], minlength=len(EDGES) - 1).tolist()
    return Novelty(
        later_trials=len(distances),
        repeated=share(distances.count(0.0), len(distances)),
        mean=share(sum(distances), len(distances)),
        bins=[
            NoveltyBin(low, high, count, won, share(won, count))
            for low, high, count, won in zip(EDGES, EDGES[1:], counts, recovered, strict=False)
        ],
    )
