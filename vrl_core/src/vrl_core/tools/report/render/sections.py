"""The tables of what each condition did: its success, its cost and its mishaps."""

from collections.abc import Callable, Iterator

from vrl_core.tools.report.render import phrases as say
from vrl_core.tools.report.render.blocks import Row, TableBlock
from vrl_core.tools.report.render.parts import Part
from vrl_core.tools.report.results.details import ConditionDetails, Mishaps
from vrl_core.tools.report.results.study import ConditionResult, Results

_MISHAP_COLUMNS: dict[str, Callable[[Mishaps], int]] = {
    "empty": lambda mishaps: mishaps.empty,
    "cut off": lambda mishaps: mishaps.length,
    "refused": lambda mishaps: mishaps.refusal,
    "overlong": lambda mishaps: mishaps.overflow,
    "silently cut": lambda mishaps: mishaps.prompt_cut,
    "rejected": lambda mishaps: mishaps.rejected,
    "unusable": lambda mishaps: mishaps.unusable_writer_replies,
    "exceptions": lambda mishaps: mishaps.plugin_exceptions,
}


def success(part: Part) -> TableBlock:
    trials, scores = part.trial_numbers(), _score_names(part)

    def rows(condition: ConditionResult) -> Iterator[Row]:
        rates = condition.rates
        counts = [f"{condition.analysed:,}"]
        if not part.equal_budget:
            counts.append(str(condition.trials))
        yield [
            *counts,
            *say.percents_at(rates.curve, trials),
            say.percent(rates.rr),
            say.number(rates.avg_trials, 2),
            say.percent(rates.auc),
            *(_score(condition, name) for name in scores),
        ]

    counts = ["cases"] if part.equal_budget else ["cases", "T"]
    columns = [*counts, *(f"SR@{t}" for t in trials), "RR", "AvgT", "AUC", *scores]
    title = "Success by trial"
    if scores:
        title += ", and the last trial's mean scores"
    return part.table(title, columns, rows)


def cost(part: Part) -> TableBlock:
    costs = [condition.cost for condition in part.conditions if condition.cost]
    roles = sorted({role for used in costs for role in used.calls_by_role})
    counted = list(dict.fromkeys(name for used in costs for name in used.counts or ()))
    any_cached = any(used.spend.cached_tokens for used in costs)
    any_reasoning = any(used.spend.reasoning_tokens for used in costs)

    def rows(condition: ConditionResult) -> Iterator[Row]:
        if not (used := condition.cost) or not used.pairs:
            return
        spend, pairs = used.spend, used.pairs
        tokens: list[int | None] = [spend.tokens]
        if any_cached:
            tokens.append(spend.cached_tokens)
        if any_reasoning:
            tokens.append(spend.reasoning_tokens)
        calls = [say.number(used.calls_by_role.get(role, 0) / pairs) for role in roles]
        yield [
            *(say.number(total / pairs) for total in (used.trials, used.steps, used.turns)),
            *(say.number((used.counts or {}).get(name, 0) / pairs) for name in counted),
            " + ".join(calls) or "0",
            *(say.tokens(count, spend, per=pairs) for count in tokens),
            say.dollars(spend, per=pairs),
            say.number(used.seconds / pairs, 2 if used.seconds < pairs else 1),
        ]

    columns = ["trials", "actions" if counted else "steps", "turns", *counted]
    columns += [f"{'+'.join(roles) or 'model'} calls", "tokens"]
    if any_cached:
        columns.append("cached")
    if any_reasoning:
        columns.append("reasoning")
    columns += ["dollars", "seconds"]
    return part.table("Cost per case, first trial included", columns, rows)


def mishaps(part: Part) -> TableBlock:
    def rows(details: ConditionDetails) -> Iterator[Row]:
        counts = [f"{count(details.mishaps):,}" for count in _MISHAP_COLUMNS.values()]
        yield [*counts, say.percent(details.mishaps.invalid_action_rate)]

    legend = (
        "Replies that were empty, cut off or refused; prompts that were overlong, silently cut "
        "or rejected; writer replies that the update could not use; exceptions in plugins."
    )
    title = "Mishaps, all kept in the denominator"
    return part.details_table(title, [*_MISHAP_COLUMNS, "invalid actions"], rows, legend)


def verifier(part: Part) -> TableBlock:
    labels = part.results.run.labels if part.results.run else None

    def rows(details: ConditionDetails) -> Iterator[Row]:
        if not (score := details.verifier):
            return
        wrong = [score.confusion.false_positives, score.confusion.false_negatives]
        counts = [score.checks, score.alarms, *wrong, score.unusable]
        if labels:
            counts.append(score.unlabelled)
        yield [
            *(f"{count:,}" for count in counts),
            say.number(score.median_first_alarm),
            say.tokens(score.cost.tokens, score.cost),
            say.dollars(score.cost),
        ]

    columns = ["checks", "alarms", "false positives", "false negatives", "unusable"]
    if labels:
        columns.append("unlabelled")
    truth = f"where {labels.file} says on course" if labels else "in a trial that then succeeded"
    return part.details_table(
        "Verifier",
        [*columns, "first alarm", "tokens", "dollars"],
        rows,
        f"A positive is an alarm: a verdict of off course. It is false {truth}. A verdict of on "
        "course anywhere else is a false negative. The first alarm is a median, in steps.",
    )


def treatments(results: Results) -> TableBlock:
    conditions = results.run.conditions if results.run else {}
    rows = [
        [label, "; ".join(treatment.differs) or "nothing"]
        for label, treatment in conditions.items()
        if label != results.baseline
    ]
    title = f"How each differs from {say.title(results, results.baseline)}"
    return TableBlock(title, ["condition", "differs in"], [("", rows)], word_columns=2)


def _score_names(part: Part) -> list[str]:
    """Return the scores that get a column. The reward gets one only if it differs from SR."""
    scored = [(c.run.scores, c.rates.sr or 0) for c in part.conditions if c.run and c.run.scores]
    graded = any(abs(scores["reward"].mean - sr) > 1e-9 for scores, sr in scored)
    names = dict.fromkeys(name for scores, _ in scored for name in scores)
    return [name for name in names if name != "reward" or graded]


def _score(condition: ConditionResult, name: str) -> str:
    if not condition.run or not (score := condition.run.scores.get(name)):
        return ""
    partial = f" (of {score.cases:,})" if score.cases < condition.analysed else ""
    return f"{score.mean:.3f}{partial}"
