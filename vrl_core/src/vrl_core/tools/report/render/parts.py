from collections.abc import Callable, Iterable, Iterator

import attrs

from vrl_core.tools.report.analysis.outcomes import Data
from vrl_core.tools.report.render import phrases as say
from vrl_core.tools.report.render.blocks import Row, Table

MOST_TRIAL_COLUMNS = 8


@attrs.frozen
class Part:
    """The conditions with the baseline's budget, or the others. No table mixes the two."""

    report: Data
    key: str

    @property
    def equal(self) -> bool:
        return self.key == "conditions"

    @property
    def entries(self) -> list[Data]:
        return [entry for s in self.report["settings"] for entry in s[self.key].values()]

    def pooled(self) -> Iterator[tuple[str, Data]]:
        """The comparisons that span settings, under their headings."""
        for group in self.report["groups"]:
            seeds = say.counted(len(group["models"]), "training seed")
            yield f"{group['environment']} / {group['group']}: {seeds}", group[self.key]
        if self.equal:
            yield "Across settings", self.report["across_settings"]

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

    def trial_numbers(self) -> list[int]:
        """Every trial or, if there are many, an even spread from the first to the last."""
        most = max((len(entry["curve"]) for entry in self.entries), default=0)
        shown = min(most, MOST_TRIAL_COLUMNS)
        return [1 + round(i * (most - 1) / max(shown - 1, 1)) for i in range(shown)]
