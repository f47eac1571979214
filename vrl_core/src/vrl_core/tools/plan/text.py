"""Writes a plan for the terminal. What it will cost and what it can detect come last."""

from collections.abc import Iterator

import attrs

from vrl_core.runtime.terminal import columns
from vrl_core.tools.plan.results import Expected, Plan
from vrl_core.tools.report.render.phrases import counted, listed, money

SHOWN_PAIRS = 8
PILOT_PAIRS = 30


def lines(plan: Plan) -> Iterator[str]:
    yield (
        f"{counted(len(plan.manifest), 'pair')}, each played by "
        f"{counted(len(plan.conditions), 'condition')} for at most "
        f"{counted(plan.trials, 'trial')}. The baseline is {plan.baseline}.\n"
    )
    yield _conditions(plan) + "\n"
    yield from _manifest(plan)
    yield "\n" + _settings(plan) + "\n"
    if plan.primary:
        yield from _detection(plan)
    yield from _expected_cost(plan)
    yield _worst_case(plan)
    yield from _caps(plan)
    yield from (f"Note: {note}" for note in plan.notes)


def _conditions(plan: Plan) -> str:
    rows = [["condition", "update", "scheduler", "actor", "writer", "budget"]]
    for label, each in plan.conditions.items():
        budget = ""
        if each.match:
            budget = f"matches {each.match}"
        elif each.extra_budget:
            budget = "declared extra"
        rows.append([label, each.update, each.scheduler, each.actor, each.writer or "", budget])
    if any(each.memory for each in plan.conditions.values()):
        memories = ["memory", *(each.memory or "" for each in plan.conditions.values())]
        rows = [[row[0], memory, *row[1:]] for row, memory in zip(rows, memories, strict=True)]
    return columns(rows)


def _manifest(plan: Plan) -> Iterator[str]:
    rows = [["environment", "model", "case", "repeat", *plan.manifest[0].identity, "ordinal"]]
    for pair in plan.manifest[:SHOWN_PAIRS]:
        cells = [pair.environment, pair.model, pair.case, pair.repeat, *pair.identity.values()]
        rows.append(["-" if cell is None else str(cell)[:48] for cell in [*cells, pair.ordinal]])
    yield columns(rows)
    if len(plan.manifest) > SHOWN_PAIRS:
        yield f"... and {len(plan.manifest) - SHOWN_PAIRS:,} more, listed by --format json."


def _settings(plan: Plan) -> str:
    rows = [["setting", "cases", "families", "unit", "detects", "pilot pairs", "expected"]]
    for each in plan.settings:
        rows.append(
            [
                f"{each.environment}/{each.model}",
                f"{each.cases:,}",
                str(each.families or "-"),
                each.unit,
                _points(each.smallest_effect),
                f"{each.pilot_pairs:,}",
                _amount(each.expected) or "-",
            ]
        )
    if across := plan.across_settings:
        rows.append(["across settings", "", "", "", _points(across.smallest_effect), "", ""])
    return columns(rows)


def _detection(plan: Plan) -> Iterator[str]:
    found = f"a gain of {_points(plan.smallest_effect)}" if plan.smallest_effect else "no gain"
    yield f"The primary verdict on {listed(plan.primary)} can detect {found} in success rate."
    wanted = f"A gain of {_points(plan.effect)}"
    if plan.cases_needed is None and plan.streams:
        yield f"{wanted} is out of reach with {counted(plan.streams, 'stream')}. Raise `repeats`."
    elif plan.cases_needed is None:
        yield (
            f"{wanted} is out of reach with so few families. Add families, or set [report] "
            'unit = "case" for a claim about these families only.'
        )
    else:
        where = " in each environment" if len({s.environment for s in plan.settings}) > 1 else ""
        cost = plan.cases_needed_cost_usd
        price = f", which would cost about {money(cost)} in full" if cost else ""
        yield f"{wanted} needs {counted(plan.cases_needed, 'case')}{where}{price}."
    assumptions = plan.effect_assumptions
    if any(each.pilot_pairs for each in plan.settings):
        assumptions += " The pilot has corrected the share of cases on which conditions differ."
    yield f"{assumptions}\n"


def _expected_cost(plan: Plan) -> Iterator[str]:
    expected = plan.expected
    if ends := expected.expected_tokens_interval:
        span = f"{ends[0]:,} to {ends[1]:,}"
        if dollars := expected.expected_cost_interval:
            span = " to ".join(map(money, dollars))
        yield (
            f"Expected: {_amount(expected)} ({span}) and {_size(plan.expected_disk_bytes or 0)} of "
            "disk, with what is already spent."
        )
        if plan.stopping:
            yield "The range runs from stopping at the next look to stopping as late as it may."
    else:
        yield (
            f"To learn what it will cost, run a pilot: `vrl run STUDY --pilot {PILOT_PAIRS}`, and "
            "then plan again. The study keeps the pilot's pairs."
        )


def _worst_case(plan: Plan) -> str:
    most = plan.most
    cost = "unknown" if most.cost_usd is None else f"${most.cost_usd:,.2f}"
    return (
        f"Worst case: at most {most.calls:,} calls and {most.tokens:,} tokens; cost {cost}; about "
        f"{_size(plan.most_disk_bytes)} of disk. That is if every trial fails at its last step, "
        "with every prompt and reply at its limit. Real studies cost far less."
    )


def _caps(plan: Plan) -> Iterator[str]:
    caps, expected = plan.caps, plan.expected
    given = [f"{key} = {cap:,}" for key, cap in attrs.asdict(caps).items() if cap is not None]
    if not given:
        yield "No cap is set. To set one, add `cost_usd` under [limits]."
        return
    yield f"Capped at {' and '.join(given)}."
    if _exceeds(expected.expected_tokens, caps.tokens) or _exceeds(
        expected.expected_cost_usd, caps.cost_usd
    ):
        yield (
            "The cap will probably stop it. Raise the cap, or lower `limit` to fit it. For the "
            "same money, a study that finishes gets a narrower interval than one that is stopped."
        )


def _exceeds(amount: float | None, cap: float | None) -> bool:
    return amount is not None and cap is not None and amount > cap


def _amount(expected: Expected) -> str | None:
    if expected.expected_cost_usd is not None:
        return money(expected.expected_cost_usd)
    return None if expected.expected_tokens is None else f"{expected.expected_tokens:,} tokens"


def _points(effect: float | None) -> str:
    return f"{100 * effect:.1f} points" if effect else "nothing"


def _size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"
