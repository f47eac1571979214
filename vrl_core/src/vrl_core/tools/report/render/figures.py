"""Which figures a report has, and what each one shows. Listing them needs no matplotlib."""

import io
import re
from collections.abc import Iterator
from operator import methodcaller
from pathlib import Path

import attrs

from vrl_core.runtime.plugins import installs
from vrl_core.tools.report.analysis.outcomes import Data
from vrl_core.tools.report.render import phrases as say
from vrl_core.tools.report.render.parts import Part

MOST_SETTINGS = 24
"""Later settings have their tables and their rows in the forest plot, but no figures."""


@attrs.frozen
class Figure:
    name: str
    caption: str
    draw: methodcaller
    """A method of `Plots`, with its arguments."""


class Easel:
    """Turns the figures of one report into images."""

    def __init__(self, report: Data) -> None:
        installs.require("extra", "reports", ["matplotlib"])
        from vrl_core.tools.report.render.plots import Plots

        self._plots = Plots(report)

    def svg(self, figure: Figure) -> str:
        """The element alone, for use inside a page."""
        target = io.BytesIO()
        self._plots.write(figure.draw, {"svg": target})
        document = target.getvalue().decode()
        return document[document.index("<svg") :]

    def save(self, figure: Figure, folder: Path) -> list[Path]:
        paths = {ending: folder / f"{figure.name}.{ending}" for ending in ("svg", "pdf", "png")}
        self._plots.write(figure.draw, paths)
        return list(paths.values())


def forest(part: Part) -> list[Figure]:
    if not any(entry["vs_baseline"] and entry["analysed"] for entry in part.entries):
        return []
    caption = (
        f"Paired differences in success{'' if part.equal else ', on other budgets'}. Thick bars "
        "are plain 95% intervals, and thin ones are adjusted."
    )
    name = "forest" if part.equal else "forest-other-budgets"
    return [Figure(name, caption, methodcaller("forest", part))]


def of_settings(report: Data) -> list[Figure]:
    found = []
    names: set[str] = set()
    for number, setting in enumerate(report["settings"][:MOST_SETTINGS], 1):
        place = say.one_line(say.place(setting))
        for kind, caption, draw in _of_setting(setting):
            name = re.sub("[^a-z0-9]+", "-", f"{kind} {place}".lower())[:80].strip("-")
            name += f"-{number}-{len(names)}" * (name in names)
            names.add(name)
            found.append(Figure(name, f"{place}: {caption}" if place else caption, draw))
    return found


def _of_setting(setting: Data) -> Iterator[tuple[str, str, methodcaller]]:
    entries = [entry for entry in setting["conditions"].values() if entry["analysed"]]
    if not entries:
        return
    if setting["trials"] > 1:
        yield "success", "Success by trial.", methodcaller("success", setting)
    costs = [entry["cost"] for entry in entries if "cost" in entry]
    for measure, word in [("tokens", "tokens"), ("cost_usd", "dollars")]:
        if costs and all(cost[measure] for cost in costs):
            caption = (
                f"Success against {word}, writer calls included. Each point is one more trial."
                + " Some usage is estimated." * any(cost["estimated_calls"] for cost in costs)
            )
            yield word, caption, methodcaller("cost", setting, measure)
    if (overlap := setting["overlap"]) and overlap["union"]:
        caption = f"Who recovers the {say.counted(overlap['failures'], 'first-trial failure')}."
        yield "overlap", caption, methodcaller("overlap", overlap)
    for sweep in setting.get("sweeps", ()):
        caption = f"The sweep of {say.one_line(sweep['of'])}."
        yield f"sweep {sweep['of']}", caption, methodcaller("sweep", setting, sweep)
