"""The tables and notes on memories across tasks."""

from collections.abc import Callable, Iterable, Iterator

from vrl_core.tools.report.render import phrases as say
from vrl_core.tools.report.render.blocks import Row, TableBlock
from vrl_core.tools.report.render.parts import Part
from vrl_core.tools.report.render.weights import Aside, Limit, Note
from vrl_core.tools.report.results.details import ConditionDetails
from vrl_core.tools.report.results.learning import LearningDetails, Paired
from vrl_core.tools.report.results.study import Results, SettingResult


def streams(part: Part) -> TableBlock:
    everyone = [details.learning.streams for details in part.details if details.learning]
    repeats = sorted({each.repeat for results in everyone for each in results})

    def rows(learning: LearningDetails) -> Iterator[Row]:
        if found := {each.repeat: say.points(each.sr_diff) for each in learning.streams}:
            yield [found.get(repeat, "") for repeat in repeats]

    title = f"Each stream's own difference in SR from {_baseline(part)}"
    return _table(part, title, [f"stream {repeat}" for repeat in repeats], rows)


def curve(part: Part) -> TableBlock:
    def rows(learning: LearningDetails) -> Iterator[Row]:
        for each in learning.curve:
            positions = f"{each.from_} to {each.to}" if each.to > each.from_ else str(each.to)
            yield [positions, *_cells(each), say.number(each.recalled_chars, 0)]

    columns = ["positions", "SR", _baseline(part), "difference", "characters recalled"]
    legend = "The baseline is scored on the same cases. These rates are descriptive."
    return _table(part, "Success by position in the stream", columns, rows, legend)


def cost(part: Part) -> TableBlock:
    def rows(details: ConditionDetails) -> Iterator[Row]:
        if details.learning and (pairs := details.cost.pairs):
            learning, whole = details.learning.spend, details.cost.spend
            playing = None
            if whole.tokens is not None and learning.tokens is not None:
                playing = whole.tokens - learning.tokens
            sizes = details.learning.sizes
            yield [
                say.tokens(playing, whole, per=pairs),
                say.tokens(learning.tokens, learning, per=pairs),
                say.number(learning.calls / pairs, 2),
                say.dollars(learning, per=pairs),
                say.number(details.learning.recalled_chars, 0),
                say.number(sizes[-1].chars if sizes else None, 0),
            ]

    columns = ["playing tokens", "learning tokens", "calls", "dollars", "recalled", "held"]
    legend = (
        "Learning is training cases, judging and remember(), spread over the scored cases. The "
        "calls and dollars are its own. Then the characters recalled for a case, and held at last."
    )
    return part.details_table("Cost per case, with learning apart", columns, rows, legend)


def sizes(part: Part) -> TableBlock:
    def rows(learning: LearningDetails) -> Iterator[Row]:
        return ([f"{each.cases:,}", say.number(each.chars, 0)] for each in learning.sizes)

    return _table(part, "Size of the memory over time", ["cases taught", "characters held"], rows)


def learning_notes(results: Results, setting: SettingResult) -> Iterator[Note]:
    for label, condition in setting.all_conditions.items():
        if not (condition.run and (learning := condition.run.learning)):
            continue
        name = say.title(results, label)
        if count := learning.rebuilt_streams:
            yield Limit(
                f"On a resume, {name} did not repeat itself in {say.counted(count, 'stream')}, as "
                "happens with dates or random ids in prompts. Its memory was rebuilt from the same "
                "cases, and any call that this took again is in its cost."
            )
        if learning.blank or results.is_pilot:
            continue
        if condition.unfinished:
            yield Limit(
                "Only whole streams are analysed, since a shorter one tests a younger memory."
            )
        if len(learning.streams) == 1:
            yield f"{name} has one whole stream, which gives no verdict on a method."
        elif learning.streams:
            yield Aside(
                "Cases that share a memory are not independent, so intervals count how its "
                f"{len(learning.streams)} streams differ, as well as how cases do."
            )
        if learning.streams and not learning.recalled:
            yield f"{name} recalled nothing for any case, so it was plain retry in effect."


def _table(
    part: Part,
    title: str,
    columns: Row,
    rows: Callable[[LearningDetails], Iterable[Row]],
    legend: str = "",
) -> TableBlock:
    return part.details_table(
        title, columns, lambda each: rows(each.learning) if each.learning else (), legend
    )


def _baseline(part: Part) -> str:
    return say.title(part.results, part.results.baseline)


def _cells(paired: Paired) -> Row:
    return [say.percent(paired.sr), say.percent(paired.baseline_sr), say.points(paired.sr_diff)]
