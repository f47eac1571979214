"""Which figures a report has, and what each one shows. Listing them needs no matplotlib."""

import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from vrl_core.runtime.plugins import installs
from vrl_core.tools.report.render import phrases as say
from vrl_core.tools.report.render.parts import Part, parts
from vrl_core.tools.report.results.comparisons import Comparison
from vrl_core.tools.report.results.measures import SweepResult
from vrl_core.tools.report.results.study import Results, SettingResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from vrl_core.tools.report.render.plots import Plots

MOST_SETTINGS = 24
"""Later settings have their tables and their rows in the forest plot, but no figures."""
_BARS = "Thick bars are plain 95% intervals. Thin ones are adjusted, and give the verdict."


@attrs.frozen
class Chart:
    """A figure that has not been drawn yet."""

    name: str
    caption: str
    draw: Callable[["Plots"], "Figure"]


class Painter:
    """Turns the figures of one report into images."""

    def __init__(self, results: Results) -> None:
        installs.require("extra", "reports", ["matplotlib"])
        from vrl_core.tools.report.render.plots import Plots

        self._plots = Plots(results)

    def svg(self, chart: Chart) -> str:
        """Return the `svg` element alone, for use inside a page."""
        target = io.BytesIO()
        self._plots.write(chart.draw, {"svg": target})
        document = target.getvalue().decode()
        return document[document.index("<svg") :]

    def save(self, chart: Chart, folder: Path) -> list[Path]:
        paths = {ending: folder / f"{chart.name}.{ending}" for ending in ("svg", "pdf", "png")}
        self._plots.write(chart.draw, paths)
        return list(paths.values())


def every(results: Results) -> list[Chart]:
    forests = [chart for part in parts(results) for chart in forest(part)]
    return [*forests, *at_equal_spend(results), *of_settings(results)]


def forest(part: Part) -> list[Chart]:
    if not any(condition.vs_baseline and condition.analysed for condition in part.conditions):
        return []
    name, subject = "forest", "Paired differences in success"
    if not part.equal_budget:
        name += "-other-budgets"
        subject += ", on other budgets"
    groups, baseline = list(part.against_baseline()), part.results.baseline
    return [Chart(name, f"{subject}. {_BARS}", lambda plots: plots.forest(groups, baseline))]


def at_equal_spend(results: Results) -> list[Chart]:
    """Return the forest plot of methods against the conditions that match their spend, if any."""
    groups: list[tuple[str, dict[str, Comparison]]] = []
    for setting in results.settings:
        for label, condition in setting.other_budgets.items():
            if (matched := condition.matched) and matched.comparison.counts.analysed:
                heading = f"{setting.place}, against {say.title(results, label)}"
                groups.append((heading, {matched.condition: matched.comparison}))
    if not groups:
        return []
    caption = f"At equal spend: against a condition that may spend as much as the method. {_BARS}"
    return [Chart("forest-equal-spend", caption, lambda plots: plots.forest(groups, None))]


def of_settings(results: Results) -> list[Chart]:
    """Return each setting's charts, with the setting in their file names and their captions."""
    found: dict[str, Chart] = {}
    for number, setting in enumerate(results.settings[:MOST_SETTINGS], 1):
        place = say.one_line(setting.place)
        for chart in _of_setting(setting):
            name = re.sub("[^a-z0-9]+", "-", f"{chart.name} {place}".lower())[:80].strip("-")
            if name in found:
                name += f"-{number}-{len(found)}"
            caption = f"{place}: {chart.caption}" if place else chart.caption
            found[name] = Chart(name, caption, chart.draw)
    return list(found.values())


def _of_setting(setting: SettingResult) -> Iterator[Chart]:
    analysed = {label: each for label, each in setting.conditions.items() if each.analysed}
    if not analysed:
        return
    if setting.trials > 1:
        yield Chart("success", "Success by trial.", lambda plots: plots.success(setting))

    learnt = {
        k: each.run.learning for k, each in analysed.items() if each.run and each.run.learning
    }
    if curves := {label: each.curve for label, each in learnt.items() if len(each.curve) > 1}:
        caption = "Success by position in the stream, with the baseline on the same cases."
        yield Chart("learning", caption, lambda plots: plots.learning(curves))
    if sizes := {label: each.sizes for label, each in learnt.items() if each.sizes}:
        yield Chart("sizes", "The size of each memory over time.", lambda plots: plots.sizes(sizes))

    costs = {label: each.cost for label, each in analysed.items() if each.cost}
    estimated = any(cost.spend.estimated_calls for cost in costs.values())
    if costs and all(cost.spend.tokens for cost in costs.values()):
        tokens = {label: cost.tokens_curve or [] for label, cost in costs.items()}
        yield _cost_chart(setting, "tokens", tokens, estimated)
    if costs and all(cost.spend.cost_usd for cost in costs.values()):
        dollars = {label: cost.cost_usd_curve or [] for label, cost in costs.items()}
        yield _cost_chart(setting, "dollars", dollars, estimated)

    if (overlap := setting.overlap) and overlap.union:
        caption = f"Who recovers the {say.counted(overlap.failures, 'first-trial failure')}."
        yield Chart("overlap", caption, lambda plots: plots.overlap(overlap))
    for sweep in setting.sweeps:
        yield _sweep_chart(setting, sweep)


def _cost_chart(
    setting: SettingResult, unit: str, spent: dict[str, list[float]], estimated: bool
) -> Chart:
    caption = f"Success against {unit}, writer calls included. Each point is one more trial."
    if estimated:
        caption += " Some usage is estimated."
    return Chart(unit, caption, lambda plots: plots.cost(setting, unit, spent))


def _sweep_chart(setting: SettingResult, sweep: SweepResult) -> Chart:
    caption = (
        f"The sweep of {say.one_line(sweep.of)}. SR is the success rate, and AUC is its mean over "
        "the trials."
    )
    return Chart(f"sweep {sweep.of}", caption, lambda plots: plots.sweep(setting, sweep))
