"""Writes the notes on mishaps, which count against a condition but may not be its method's."""

from collections import Counter
from collections.abc import Callable, Iterator

from vrl_core.tools.report.render.phrases import listed, title
from vrl_core.tools.report.results.details import Mishaps
from vrl_core.tools.report.results.study import Results

MOST_NAMED = 8
MANY_INVALID_ACTIONS = 0.5
"""Agents often try what does not work. Only a greater share than this suggests a wrong syntax."""

_FAILED_CALLS: dict[str, Callable[[Mishaps], int]] = {
    "Empty replies": lambda mishaps: mishaps.empty,
    "Replies that were cut off": lambda mishaps: mishaps.length,
    "Refusals": lambda mishaps: mishaps.refusal,
    "Overlong prompts": lambda mishaps: mishaps.overflow,
    "Prompts that were silently cut": lambda mishaps: mishaps.prompt_cut,
    "Prompts that were rejected": lambda mishaps: mishaps.rejected,
}


def mishap_notes(results: Results) -> Iterator[str]:
    if who := _tally(results, lambda mishaps: mishaps.plugin_exceptions):
        yield f"A plugin raised exceptions: {who}. `vrl show` has the tracebacks."
    if who := _tally(results, lambda mishaps: mishaps.unusable_writer_replies):
        yield f"Unusable writer replies, from which nothing was learnt: {who}."
    for kind, count in _FAILED_CALLS.items():
        if who := _tally(results, count):
            yield f"{kind}: {who}."
    for setting in results.settings:
        names = [
            title(results, label)
            for label, condition in setting.all_conditions.items()
            if condition.run
            and (condition.run.mishaps.invalid_action_rate or 0) > MANY_INVALID_ACTIONS
        ]
        if names:
            yield f"{setting.place}: most actions were invalid under {listed(names)}."


def _tally(results: Results, count: Callable[[Mishaps], int]) -> str:
    """Write how many of a mishap each condition had in all settings. It is empty if none had."""
    totals: Counter[str] = Counter()
    for setting in results.settings:
        for label, condition in setting.all_conditions.items():
            if condition.run and (found := count(condition.run.mishaps)):
                totals[title(results, label)] += found
    return listed((f"{total:,} under {name}" for name, total in totals.most_common()), MOST_NAMED)
