"""The tables that a report opens with."""

from collections.abc import Iterator

from vrl_core.tools.report.analysis.outcomes import Data
from vrl_core.tools.report.render import phrases as say
from vrl_core.tools.report.render.blocks import Row, Table
from vrl_core.tools.report.render.parts import Part

_RESULT = ["verdict", "difference", "adjusted", "plain 95%", "SR", "won/lost", "p"]
_TESTS = {"mcnemar": "McNemar test", "sign": "sign test"}


def verdicts(part: Part) -> Table:
    report, baseline = part.report, say.title(part.report, part.report["baseline"])
    groups = [
        (name, [[say.title(report, c), *_result(r, r["paired_sr"])] for c, r in results.items()])
        for name, results in part.pooled()
    ]
    for setting in report["settings"]:
        own = [
            [say.title(report, label), *_result(entry["vs_baseline"], entry["sr"])]
            for label, entry in setting[part.key].items()
        ]
        groups.append((_denominators(setting) if part.equal else say.place(setting), own))
    title = f"Verdicts against {baseline}" + ", on other budgets" * (not part.equal)
    return Table(title, ["condition", *_RESULT], groups, _legend(part), words=2)


def matched(part: Part) -> Table:
    def rows(entry: Data) -> Iterator[Row]:
        if result := entry.get("matched"):
            method = say.title(part.report, result["condition"])
            yield [method, *_result(result, result["paired_sr"])]

    table = part.table("Does the method still win against an arm that spends as much?", [], rows)
    groups = [(name, [[row[1], row[0], *row[2:]] for row in rows]) for name, rows in table.groups]
    return Table(table.title, ["method", "against", *_RESULT], groups, words=3)


def missing(part: Part) -> Table:
    def rows(entry: Data) -> Iterator[Row]:
        if (result := entry["vs_baseline"]) and (gap := result["missing"]):
            bounds = [
                f"{say.points(gap[f'{end}_diff'])} {say.interval(gap[f'{end}_interval_adjusted'])}"
                for end in ("worst", "best")
            ]
            yield [f"{result['analysed']:,}", f"{gap['pairs']:,}", *bounds]

    return part.table(
        "What is missing",
        ["cases compared", "pairs missing", "worst case", "best case"],
        rows,
        "The difference and its adjusted interval if all that is unfinished went against the "
        "condition, and if it all went for it. A verdict that either would overturn is withheld.",
    )


def _result(result: Data | None, sr: float | None) -> Row:
    if result is None:
        return ["baseline", "", "", "", say.percent(sr), "", ""]
    return [
        result["verdict"] + " (withheld)" * result["verdict_withheld"],
        say.points(result["sr_diff"]),
        say.interval(result["sr_interval_adjusted"]),
        say.interval(result["sr_interval"]),
        say.percent(sr),
        f"{result['wins']}/{result['losses']}",
        say.p_value(result["p"]),
    ]


def _denominators(setting: Data) -> str:
    planned = say.counted(setting["planned"], "planned case")
    parts = [f"{setting['analysed']:,} of {planned} analysed"]
    if setting["unfinished"]:
        parts[0] += " in every condition" * (len(setting["conditions"]) > 2)
        parts.append(f"{setting['unfinished']:,} unfinished")
    if setting["unit"] == "family":
        parts.append(say.counted(len(setting["families"]), "family"))
    if setting["repeats"] > 1:
        parts.append(say.counted(setting["repeats"], "repeat"))
    parts.append(f"T = {setting['trials']}")
    return ": ".join(filter(None, [say.place(setting), ", ".join(parts)]))


def _legend(part: Part) -> str:
    results = [entry["vs_baseline"] for entry in part.entries if entry["vs_baseline"]]
    if not results or not part.equal:
        return ""
    results += [r for group in part.report["groups"] for r in group[part.key].values()]
    tests = dict.fromkeys(f"{_TESTS[r['test']]} on {say.plural(r['unit'])}" for r in results)
    return (
        "Differences in SR are in points. The verdict is read from the interval adjusted for "
        f"{say.counted(part.report['comparisons'], 'comparison')}; p is the unadjusted exact "
        f"{' or '.join(tests)}."
    )
