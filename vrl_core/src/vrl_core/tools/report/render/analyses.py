"""The tables that go deeper. A report in text has them only when it is asked for in full."""

import itertools
from collections.abc import Iterator

import attrs

from vrl_core.tools.report.analysis.novelty import EDGES
from vrl_core.tools.report.analysis.outcomes import Data
from vrl_core.tools.report.render import phrases as say
from vrl_core.tools.report.render.blocks import Row, Table
from vrl_core.tools.report.render.parts import Part


def differences(part: Part) -> Table:
    def rows(result: Data | None) -> Iterator[Row]:
        for key, name in [("rr", "RR"), ("auc", "AUC"), ("avg_trials", "AvgT")]:
            if result and (value := result[f"{key}_diff"]) is not None:
                rate = key != "avg_trials"
                yield [
                    name,
                    say.points(value) if rate else say.signed(value),
                    say.interval(result[f"{key}_interval_adjusted"], rate),
                    say.interval(result[f"{key}_interval"], rate),
                    "" if rate else say.signed(result["avg_trials_recovery"]),
                    "" if rate else say.signed(result["avg_trials_timing"]),
                ]

    table = part.table(
        "Other paired differences",
        ["measure", "difference", "adjusted", "plain 95%", "recovery", "timing"],
        lambda entry: rows(entry["vs_baseline"]),
        "RR and AUC are in points. AvgT is in trials, where fewer is better; it splits into cases "
        "that one side alone solved (recovery) and cases that both solved (timing).",
        words=2,
    )
    pooled = [
        (name, [[say.title(part.report, c), *row] for c in results for row in rows(results[c])])
        for name, results in part.pooled()
    ]
    return attrs.evolve(table, groups=pooled + table.groups)


def hazard(part: Part) -> Table:
    trials = part.trial_numbers()

    def rows(entry: Data) -> Iterator[Row]:
        if len(rates := entry["hazard"]) > 1:
            yield [say.percent(rates[t - 1]) if t <= len(rates) else "" for t in trials]

    legend = "Of the cases unsolved before a trial, the share solved in it."
    return part.table("Hazard", [f"trial {t}" for t in trials], rows, legend)


def novelty(part: Part) -> Table:
    def rows(entry: Data) -> Iterator[Row]:
        if (found := entry["novelty"])["later_trials"]:
            bins = [f"{b['recovered']:,}/{b['trials']:,}" for b in found["bins"]]
            yield [f"{found['later_trials']:,}", say.percent(found["repeated"]), *bins]

    bins = [f"{low:g} to {high:g}" for low, high in itertools.pairwise(EDGES)]
    return part.table(
        "Repeats and novelty",
        ["later trials", "exact repeats", *bins],
        rows,
        "Successes out of later trials, by the normalised edit distance from their actions to the "
        "nearest earlier trial's. This describes, and shows no cause.",
    )


def memory(part: Part) -> Table:
    def rows(entry: Data) -> Iterator[Row]:
        if (found := entry["memory"])["advised"]:
            counts = ["later_trials", "advised", "guided", "mean_chars", "max_chars"]
            yield [say.number(found[name], 0) for name in counts]

    columns = ["later trials", "with advice", "shown it", "mean characters", "most"]
    return part.table("Memory size", columns, rows)


def across(report: Data) -> Table:
    rows = [
        [
            say.title(report, label),
            *(str(result[name]) for name in ("settings", "ahead_in", "helps_in", "hurts_in")),
            say.percent(result["measures"]["rr"]),
            say.number(result["measures"]["avg_trials"], 2),
            say.percent(result["measures"]["auc"]),
        ]
        for label, result in report["across_settings"].items()
    ]
    columns = ["condition", "settings", "ahead in", "helps in", "hurts in", "RR", "AvgT", "AUC"]
    return Table("Across settings", columns, [("", rows)])


def overlaps(report: Data) -> Table:
    groups = []
    for setting in report["settings"]:
        found = [("", setting["overlap"])]
        found += [(f"the sweep of {s['of']}", s["overlap"]) for s in setting.get("sweeps", ())]
        for name, overlap in found:
            if not overlap or not (failures := overlap["failures"]):
                continue
            counts = [
                *(
                    (say.title(report, c), n, f"{overlap['alone'][c]:,}")
                    for c, n in overlap["recovered"].items()
                ),
                ("any of them", overlap["union"], ""),
                *((f"exactly {k}", n, "") for k, n in enumerate(overlap["by_exactly"]) if k),
            ]
            rows = [[who, f"{n:,}", say.percent(n / failures), alone] for who, n, alone in counts]
            heading = [say.place(setting), name, say.counted(failures, "first-trial failure")]
            groups.append((", ".join(filter(None, heading)), rows))
    return Table("Overlap of recoveries", ["by", "recovered", "share", "by it alone"], groups)


def families(report: Data) -> Iterator[Table]:
    def cell(entry: Data) -> str:
        difference = "" if entry["sr_diff"] is None else f" ({say.points(entry['sr_diff'])})"
        return say.percent(entry["sr"]) + difference

    for setting in report["settings"]:
        rows = [
            [name, f"{family['planned']:,}", *map(cell, family["conditions"].values())]
            for name, family in setting["families"].items()
        ]
        yield Table(
            ": ".join(filter(None, ["By family", say.place(setting)])),
            ["family", "cases", *(say.title(report, label) for label in setting["conditions"])],
            [("", rows)],
            "SR, and its paired difference from the baseline. These describe, and are not tested.",
        )


def ledger(report: Data) -> Table:
    def spent(line: Data) -> Row:
        kinds = ("input", "cached", "output", "reasoning")
        tokens = [say.tokens(line, f"{kind}_tokens") for kind in kinds]
        figures = [*tokens, say.dollars(line)]
        known = figures if line["calls"] or not line["lost_calls"] else [say.UNKNOWN] * len(figures)
        return [f"{line['calls']:,}", *known, f"{line['lost_calls']:,}"]

    groups: dict[str, list[Row]] = {}
    for line in report["ledger"]["lines"]:
        if line["condition"] is not None:
            name = say.title(report, line["condition"])
        elif len(line["shared_by"]) in (0, len(report["conditions"])):
            name = "first trials"
        else:
            sharing = [say.title(report, label) for label in line["shared_by"]]
            name = f"first trials of {say.listed(sharing, 2)}"
        name += "" if line["status"] == "current" else f" ({line['status']})"
        role = line["role"] + f" ({line['called']})" * (line["called"] != line["model"])
        groups.setdefault(say.place(line), []).append([name, role, *spent(line)])
    return Table(
        "Ledger",
        ["condition", "role", "calls", "input", "cached", "output", "reasoning", "dollars", "lost"],
        [*groups.items(), ("The whole run", [["total", "", *spent(report["ledger"]["total"])]])],
        "Each call counts once. Cached tokens are part of the input, and reasoning of the output. "
        "A lost call got no reply, so its usage is unknown and is not in the sums.",
        words=2,
    )
