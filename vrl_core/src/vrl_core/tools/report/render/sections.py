"""The tables that follow the verdicts in every report."""

from collections.abc import Iterator

from vrl_core.tools.report.analysis.outcomes import Data
from vrl_core.tools.report.render import phrases as say
from vrl_core.tools.report.render.blocks import Row, Table
from vrl_core.tools.report.render.parts import Part

MISHAPS = {
    "empty": "empty",
    "length": "cut off",
    "refusal": "refused",
    "overflow": "overlong",
    "prompt_cut": "silently cut",
    "unusable_writer_replies": "unusable",
    "plugin_exceptions": "exceptions",
}
_VERIFIER = {
    "checks": "checks",
    "alarms": "alarms",
    "false_positives": "false positives",
    "false_negatives": "false negatives",
    "unusable": "unusable",
}


def success(part: Part) -> Table:
    trials, scores = part.trial_numbers(), _score_names(part)

    def rows(entry: Data) -> Iterator[Row]:
        curve = entry["curve"]
        yield [
            f"{entry['analysed']:,}",
            *([] if part.equal else [str(entry["trials"])]),
            *(say.percent(curve[t - 1]) if t <= len(curve) else "" for t in trials),
            say.percent(entry["rr"]),
            say.number(entry["avg_trials"], 2),
            say.percent(entry["auc"]),
            *(_score(entry, name) for name in scores),
        ]

    counts = ["cases"] if part.equal else ["cases", "T"]
    columns = [*counts, *(f"SR@{t}" for t in trials), "RR", "AvgT", "AUC", *scores]
    title = "Success by trial" + ", and the last trial's mean scores" * bool(scores)
    return part.table(title, columns, rows)


def cost(part: Part) -> Table:
    costs = [entry["cost"] for entry in part.entries]
    roles = sorted({role for used in costs for role in used["calls_by_role"]})
    kinds = [k for k in ("cached", "reasoning") if any(used[f"{k}_tokens"] for used in costs)]

    def rows(entry: Data) -> Iterator[Row]:
        used = entry["cost"]
        if n := used["pairs"]:
            yield [
                *(say.number(used[name] / n) for name in ("trials", "steps", "turns")),
                " + ".join(say.number(used["calls_by_role"].get(role, 0) / n) for role in roles),
                say.tokens(used, per=n),
                *(say.tokens(used, f"{kind}_tokens", n) for kind in kinds),
                say.dollars(used, n),
                say.number(used["seconds"] / n, 2 if used["seconds"] < n else 1),
            ]

    calls = f"{'+'.join(roles)} calls".strip()
    columns = ["trials", "steps", "turns", calls, "tokens", *kinds, "dollars", "seconds"]
    return part.table("Cost per case, first trial included", columns, rows)


def mishaps(part: Part, full: bool) -> Table:
    """In brief, only the kinds that occurred."""
    kinds = [k for k in MISHAPS if full or any(e["mishaps"][k] for e in part.entries)]
    invalid = any(entry["mishaps"]["invalid_action_rate"] for entry in part.entries)

    def rows(entry: Data) -> Iterator[Row]:
        counts = entry["mishaps"]
        if kinds or invalid:
            yield [*(f"{counts[k]:,}" for k in kinds), say.percent(counts["invalid_action_rate"])]

    legend = (
        "Replies that were empty, cut off or refused; prompts that were overlong or silently cut; "
        "writer replies that the update could not use; exceptions in plugins."
    )
    columns = [*(MISHAPS[kind] for kind in kinds), "invalid actions"]
    return part.table("Mishaps, all kept in the denominator", columns, rows, legend * full)


def verifier(part: Part) -> Table:
    labels = part.report["labels"]
    counts = _VERIFIER | ({"unlabelled": "unlabelled"} if labels else {})

    def rows(entry: Data) -> Iterator[Row]:
        if found := entry["verifier"]:
            yield [
                *(f"{found[name]:,}" for name in counts),
                say.number(found["median_first_alarm"]),
                say.tokens(found["cost"]),
                say.dollars(found["cost"]),
            ]

    truth = f"where {labels['file']} says on course" if labels else "in a trial that then succeeded"
    return part.table(
        "Verifier",
        [*counts.values(), "first alarm", "tokens", "dollars"],
        rows,
        f"A positive is an alarm: a verdict of off course. It is false {truth}. A verdict of on "
        "course anywhere else is a false negative. The first alarm is a median, in steps.",
    )


def treatments(report: Data) -> Table:
    rows = [
        [label, "; ".join(condition["differs"]) or "nothing"]
        for label, condition in report["conditions"].items()
        if label != report["baseline"]
    ]
    title = f"How each differs from {say.title(report, report['baseline'])}"
    return Table(title, ["condition", "differs in"], [("", rows)], words=2)


def _score_names(part: Part) -> list[str]:
    """The reward is shown only where it says more than success does."""
    scored = [entry for entry in part.entries if entry.get("scores")]
    graded = any(abs(e["scores"]["reward"]["mean"] - e["sr"]) > 1e-9 for e in scored)
    names = dict.fromkeys(name for entry in scored for name in entry["scores"])
    return [name for name in names if name != "reward" or graded]


def _score(entry: Data, name: str) -> str:
    if not (score := entry["scores"].get(name)):
        return ""
    partial = f" (of {score['cases']:,})" if score["cases"] < entry["analysed"] else ""
    return f"{score['mean']:.3f}{partial}"
