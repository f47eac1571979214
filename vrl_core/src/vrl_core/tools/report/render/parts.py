"""Splits a report into the conditions that have the baseline's budget, and all the others."""

from collections.abc import Callable, Iterable, Iterator

import attrs

from vrl_core.tools.report.render import phrases as say
from vrl_core.tools.report.render.blocks import Row, TableBlock
from vrl_core.tools.report.results.comparisons import Comparison, SeedGroup
from vrl_core.tools.report.results.details import ConditionDetails
from vrl_core.tools.report.results.study import ConditionResult, Results, SettingResult

MOST_TRIAL_COLUMNS = 8


@attrs.frozen
class Part:
    """One of the two sides of that split. No table mixes them."""

    results: Results
    equal_budget: bool

    def conditions_of(self, setting: SettingResult) -> dict[str, ConditionResult]:
        return setting.conditions if self.equal_budget else setting.other_budgets

    def comparisons_of(self, group: SeedGroup) -> dict[str, Comparison]:
        return group.conditions if self.equal_budget else group.other_budgets

    @property
    def conditions(self) -> list[ConditionResult]:
        """This part's conditions in all the settings."""
        settings = self.results.settings
        return [each for setting in settings for each in self.conditions_of(setting).values()]

    @property
    def details(self) -> list[ConditionDetails]:
        """What a run recorded about each of them. The list is empty for a table of outcomes."""
        return [condition.run for condition in self.conditions if condition.run]

    def pooled(self) -> Iterator[tuple[str, dict[str, Comparison]]]:
        """Yield each group of comparisons that span settings, with a heading for it."""
        for group in self.results.groups:
            seeds = say.counted(len(group.models), "training seed")
            yield f"{group.place}: {seeds}", self.comparisons_of(group)
        if self.equal_budget:
            across = self.results.across_settings
            yield "Across settings", {label: each.comparison for label, each in across.items()}

    def against_baseline(self) -> Iterator[tuple[str, dict[str, Comparison]]]:
        """Yield the pooled comparisons with the baseline, and then those of each setting."""
        yield from self.pooled()
        for setting in self.results.settings:
            conditions = self.conditions_of(setting).items()
            yield setting.place, {k: each.vs_baseline for k, each in conditions if each.vs_baseline}

    def table(
        self,
        title: str,
        columns: Row,
        rows: Callable[[ConditionResult], Iterable[Row]],
        legend: str = "",
        word_columns: int = 1,
    ) -> TableBlock:
        """Build a table grouped by setting. Each of a condition's `rows` gets its name in front."""
        settings = self.results.settings
        groups = []
        for setting in settings:
            named = [
                [say.title(self.results, label), *row]
                for label, condition in self.conditions_of(setting).items()
                for row in rows(condition)
            ]
            groups.append((setting.place if len(settings) > 1 else "", named))
        return TableBlock(title, ["condition", *columns], groups, legend, word_columns)

    def details_table(
        self,
        title: str,
        columns: Row,
        rows: Callable[[ConditionDetails], Iterable[Row]],
        legend: str = "",
    ) -> TableBlock:
        """Build a table of what only a run records. For a table of outcomes it has no rows."""
        return self.table(title, columns, lambda each: rows(each.run) if each.run else (), legend)

    def trial_numbers(self) -> list[int]:
        """Return every trial's number or, if there are many, an even spread from first to last."""
        most = max((len(condition.rates.curve) for condition in self.conditions), default=0)
        shown = min(most, MOST_TRIAL_COLUMNS)
        return [1 + round(i * (most - 1) / max(shown - 1, 1)) for i in range(shown)]


def parts(results: Results) -> list[Part]:
    """Return those of the two parts that have any condition."""
    both = [Part(results, equal_budget=True), Part(results, equal_budget=False)]
    return [part for part in both if part.conditions]
