"""The tables that every report shows, verdicts first."""

from collections.abc import Callable, Iterable, Iterator

import attrs

from vrl_core.analysis.outcomes import Data
from vrl_core.reports import phrases as say
from vrl_core.reports.blocks import Row, Table

MOST_TRIAL_COLUMNS = 8
MISHAPS = {
    "empty": "empty",
    "length": "cut off",
    "refusal": "refused",
    "overflow": "overlong",
    "prompt_cut": "silently cut",
    "unusable_writer_replies": "unusable",
    "plugin_exceptions": "exceptions",
}
_RESULT = ["verdict", "SR", "difference", "adjusted", "plain 95%", "won/lost", "p"]


@attrs.frozen
class Part:
    """The conditions with the baseline's budget, or the others. No table mixes the two."""

    report: Data
    key: str

    @property
    def entries(self) -> list[Data]:
        return [entry for s in self.report["settings"] for entry in s[self.key].values()]

    def table(
        self,
        title: str,
        columns: Row,
        rows: Callable[[Data], Iterable[Row]],
        legend: str = "",
        words: int = 1,
    ) -> Table:
        """A table by setting and condition, with the `rows` of each condition's entry."""
        settings, groups = self.report["settings"], []
        for setting in settings:
            named = [
                [say.title(self.report, label), *row]
                for label, entry in setting[self.key].items()
                for row in rows(entry)
            ]
            groups.append((say.place(setting) if len(settings) > 1 else "", named))
        return Table(title, ["condition", *columns], groups, legend, words)

    def trial_numbers(self, key: str = "curve") -> list[int]:
        """Every trial or, if there are many, an even spread from the first to the last."""
        most = max((len(entry[key]) for entry in self.entries), default=0)
        shown = min(most, MOST_TRIAL_COLUMNS)
        return [1 + round(i * (most - 1) / max(shown - 1, 1)) for i in range(shown)]


def verdicts(part: Part) -> Table:
    report, equal = part.report, part.key == "conditions"
    baseline = say.title(report, report["baseline"])

    def rows(results: Data) -> list[Row]:
        return [[say.title(report, c), *_result(r, r["paired_sr"])] for c, r in results.items()]

    groups = [
        (
            f"{' / '.join(filter(None, [g['environment'], g['group']]))}: "
            f"{say.counted(len(g['models']), 'training seed')} as the unit",
            rows(g["conditions" if equal else "other_budgets"]),
        )
        for g in report["groups"]
    ]
    if equal:
        groups.append(
            ("Across settings, each environment weighing the same", rows(report["across_settings"]))
        )
    for setting in report["settings"]:
        own = [
            [say.title(report, label), *_result(entry["vs_baseline"], entry["sr"])]
            for label, entry in setting[part.key].items()
        ]
        groups.append((_denominators(setting) if equal else say.place(setting), own))
    legend = (
        "Differences in SR are in points. The verdict is read from the interval adjusted for the "
        f"report's {say.counted(report['comparisons'], 'comparison')}; p is the unadjusted exact "
        f"{_tests(part)}."
    )
    title = f"Verdicts against {baseline}" if equal else f"Against {baseline}, on another budget"
    return Table(title, ["condition", *_RESULT], groups, legend if equal else "", words=2)


def matched(part: Part) -> Table:
    def rows(entry: Data) -> Iterator[Row]:
        if result := entry.get("matched"):
            yield [
                say.title(part.report, result["condition"]),
                *_result(result, result["paired_sr"]),
            ]

    table = part.table("Does the method still win when the other may spend as much?", [], rows)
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
        "condition, and if it all went for it.",
    )


def success(part: Part) -> Table:
    trials = part.trial_numbers()

    def rows(entry: Data) -> Iterator[Row]:
        curve = [
            say.percent(entry["curve"][t - 1]) if t <= len(entry["curve"]) else "" for t in trials
        ]
        rest = [
            say.percent(entry["rr"]),
            say.number(entry["avg_trials"], 2),
            say.percent(entry["auc"]),
        ]
        yield [f"{entry['analysed']:,}", *curve, *rest]

    columns = ["cases", *(f"SR@{t}" for t in trials), "RR", "AvgT", "AUC"]
    return part.table("Success by trial", columns, rows)


def scores(part: Part) -> Table:
    """The reward is shown only where it says more than success does."""
    entries = [entry for entry in part.entries if entry["scores"]]
    names = list(dict.fromkeys(name for entry in entries for name in entry["scores"]))
    if all(abs(e["scores"].get("reward", {}).get("mean", 0) - e["sr"]) < 1e-9 for e in entries):
        names = [name for name in names if name != "reward"]

    def cell(score: Data | None, cases: int) -> str:
        if not score:
            return ""
        return f"{score['mean']:.3f}" + f" ({score['cases']:,} of {cases:,})" * (
            score["cases"] < cases
        )

    def rows(entry: Data) -> Iterator[Row]:
        if any(row := [cell(entry["scores"].get(name), entry["analysed"]) for name in names]):
            yield row

    return part.table("Mean scores of the last trial", names, rows)


def cost(part: Part) -> Table:
    costs = [entry["cost"] for entry in part.entries]
    roles = sorted({role for c in costs for role in c["calls_by_role"]})
    kinds = [k for k in ("cached", "reasoning") if any(c[f"{k}_tokens"] for c in costs)]

    def rows(entry: Data) -> Iterator[Row]:
        used = entry["cost"]
        if n := used["pairs"]:
            yield [
                *(say.number(used[name] / n) for name in ("trials", "steps", "turns")),
                " + ".join(say.number(used["calls_by_role"].get(role, 0) / n) for role in roles),
                *(
                    say.tokens(used, name, n)
                    for name in ["tokens", *(f"{k}_tokens" for k in kinds)]
                ),
                say.dollars(used, n),
                say.number(used["seconds"] / n, 2 if used["seconds"] < n else 1),
            ]

    calls = f"{' + '.join(roles)} calls".strip()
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
    counts = ["checks", "alarms", "false_positives", "false_negatives", "unusable"]
    labels = part.report["labels"]
    counts += ["unlabelled"] * bool(labels)

    def rows(entry: Data) -> Iterator[Row]:
        if found := entry["verifier"]:
            spent = [say.tokens(found["cost"]), say.dollars(found["cost"])]
            yield [
                *(f"{found[k]:,}" for k in counts),
                say.number(found["median_first_alarm"]),
                *spent,
            ]

    truth = (
        f"what {labels['file']} calls on course" if labels else "a trial that went on to succeed"
    )
    return part.table(
        "Verifier",
        [
            *(k.replace("_", " ").replace("itives", ".").replace("atives", ".") for k in counts),
            "first alarm",
            "tokens",
            "dollars",
        ],
        rows,
        f"A positive is an alarm: a verdict of off course. It is false in {truth}. A false "
        "negative is a verdict of on course anywhere else. The first alarm is a median, in steps. "
        "Costs are totals.",
    )


def treatments(report: Data) -> Table:
    rows = [
        [label, "; ".join(condition["differs"]) or "nothing"]
        for label, condition in report["conditions"].items()
        if label != report["baseline"]
    ]
    title = f"How each differs from {say.title(report, report['baseline'])}"
    return Table(title, ["condition", "differs in"], [("", rows)], words=2)


def spending(report: Data) -> str:
    total = report["ledger"]["total"]
    price = say.dollars(total)
    parts = [
        say.counted(total["calls"], "call"),
        f"{say.tokens(total)} tokens",
        "cost unknown (no price)" if price == say.UNKNOWN else price,
    ]
    if None not in (seconds := [session["seconds"] for session in report["sessions"]]):
        parts.append(f"{sum(seconds):,.0f} s")
    sentence = f"The whole run: {', '.join(parts)}."
    for status, what in [("redone", "were redone"), ("dropped", "have left the study")]:
        if calls := sum(x["calls"] for x in report["ledger"]["lines"] if x["status"] == status):
            sentence += f" That includes {say.counted(calls, 'call')} for arms that {what}."
    if lost := total["lost_calls"]:
        most = total["lost_cost_usd_at_most"]
        sentence += (
            f" Usage is unknown for {say.counted(lost, 'more call')}, lost or in flight: at most "
            f"{total['lost_tokens_at_most']:,} tokens{f' and {say.money(most)}' if most else ''}."
        )
    return sentence


def _result(result: Data | None, sr: float | None) -> Row:
    if result is None:
        return ["baseline", say.percent(sr), *[""] * (len(_RESULT) - 2)]
    return [
        result["verdict"],
        say.percent(sr),
        say.points(result["sr_diff"]),
        say.interval(result["sr_interval_adjusted"]),
        say.interval(result["sr_interval"]),
        f"{result['wins']}/{result['losses']}",
        say.p_value(result["p"]),
    ]


def _denominators(setting: Data) -> str:
    parts = [
        f"{setting['analysed']:,} of {say.counted(setting['planned'], 'planned case')} analysed"
    ]
    if setting["unfinished"]:
        parts.append(f"{setting['unfinished']:,} unfinished")
    if setting["unit"] == "family":
        parts.append(say.counted(len(setting["families"]), "family"))
    if setting["repeats"] > 1:
        parts.append(say.counted(setting["repeats"], "repeat"))
    parts.append(f"T = {setting['trials']}")
    return ": ".join(filter(None, [say.place(setting), ", ".join(parts)]))


def _tests(part: Part) -> str:
    results = [e["vs_baseline"] for e in part.entries if e["vs_baseline"]]
    results += [r for group in part.report["groups"] for r in group["conditions"].values()]
    names = {"mcnemar": "McNemar test", "sign": "sign test"}
    tests = (f"{names[r['test']]} on {say.counted(2, r['unit'])[2:]}" for r in results)
    return " or ".join(dict.fromkeys(tests)) or "test"
