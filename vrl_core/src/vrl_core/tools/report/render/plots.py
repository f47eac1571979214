"""Draws the figures. Marker and dash tell conditions apart as well as colour does."""

import functools
import io
import math
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from vrl_core.tools.report.render import phrases as say
from vrl_core.tools.report.render.parts import Part
from vrl_core.tools.report.results.comparisons import Comparison
from vrl_core.tools.report.results.learning import Size, Stretch
from vrl_core.tools.report.results.measures import Overlap, SweepResult
from vrl_core.tools.report.results.study import Results, SettingResult

INK, FAINT = "#222222", "#dddddd"
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]  # Okabe and Ito's
MARKERS = "s^DvPX<"
DASHES = ["-", (0, (4, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (1, 1.2)), (0, (8, 2))]
LONGEST_LABEL = 40
MOST_ROWS = 200
ROW = 0.2
"""The height of a row, in inches."""

_DRAWING = threading.Lock()  # matplotlib's settings are global
_ROUND = [1, 2, 5, 10]
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titley": 1.0,
    "grid.color": FAINT,
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "vrl",
    "pdf.fonttype": 42,
}
_UNDATED: dict[str, dict[str, None]] = {
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
    "pdf": {"CreationDate": None},
}


class Plots:
    """Draws the figures of one report, in all of which a condition keeps the same look."""

    def __init__(self, results: Results) -> None:
        self._results = results
        labels = dict.fromkeys(c for setting in results.settings for c in setting.all_conditions)
        methods = [label for label in labels if label != results.baseline]
        self._look_numbers = {label: number for number, label in enumerate(methods)}

    def write(
        self, draw: Callable[["Plots"], Figure], targets: Mapping[str, Path | io.BytesIO]
    ) -> None:
        """Draw one figure with a method below, and save it in each format."""
        with _DRAWING, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure = draw(self)
            for format, target in targets.items():
                figure.savefig(target, format=format, dpi=200, metadata=_UNDATED.get(format))

    def forest(self, part: Part) -> Figure:
        rows = list(self._forest_rows(part))[:MOST_ROWS]
        names = [self._name(text) if comparison else _short(text) for text, comparison in rows]
        left = 0.35 + 1.15 * max(map(_inches, names))
        figure, axes = _canvas(left, 4.0, 0.7, ROW * (len(rows) + 1))
        beside = axes.get_yaxis_transform()
        for y, ((label, comparison), name) in enumerate(zip(rows, names, strict=True)):
            weight, indent = ("normal", 0.2) if comparison else ("bold", 0.05)
            axes.text((indent - left) / 4, y, name, weight=weight, va="center", transform=beside)
            if comparison:
                sr, verdict = comparison.sr, comparison.verdict
                look = self._look(label, linestyle="", ms=8, mec="white", mew=0.7)
                for ends, width in [(sr.interval_adjusted, 1), (sr.interval, 3)]:
                    bar = [100 * end for end in ends or ()]
                    axes.plot(bar, [y, y], c=look["color"], lw=width, solid_capstyle="butt")
                axes.plot(100 * (sr.diff or 0), y, **look)
                weight = "normal" if verdict == "unclear" else "bold"
                word = "withheld" if comparison.verdict_withheld else verdict
                axes.text(1.02, y, word, weight=weight, va="center", transform=beside)
        axes.axvline(0, color=INK, linewidth=0.8, zorder=1)
        axes.set(ylim=(len(rows) - 0.3, -0.7), yticks=[])
        axes.set_xlabel(f"SR less that of {self._name(self._results.baseline)} (points)")
        axes.spines["left"].set_visible(False)
        axes.grid(True, axis="x")
        return figure

    def success(self, setting: SettingResult) -> Figure:
        trials = range(1, setting.trials + 1)
        figure, axes = self._curves(setting, dict.fromkeys(setting.conditions, trials))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlabel("trial")
        return figure

    def cost(self, setting: SettingResult, unit: str, spent: Mapping[str, list[float]]) -> Figure:
        figure, axes = self._curves(setting, spent)
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=_ROUND))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
        axes.set_xlabel(f"{unit} per case")
        axes.set_xlim(left=0)
        return figure

    def learning(self, curves: Mapping[str, Sequence[Stretch]]) -> Figure:
        fullest = max(curves.values(), key=lambda curve: curve[0].pairs)
        lines = {self._results.baseline: [100 * each.baseline_sr for each in fullest]}
        lines |= {label: [100 * each.sr for each in curve] for label, curve in curves.items()}
        middles = [(each.from_ + each.to) / 2 for each in fullest]
        figure, axes = self._lines({label: (middles, ys) for label, ys in lines.items()})
        axes.set_xlabel("position in the stream")
        _percent_axis(axes, "cases solved (%)")
        return figure

    def sizes(self, sizes: Mapping[str, Sequence[Size]]) -> Figure:
        figure, axes = self._lines(
            {k: ([s.cases for s in own], [s.chars / 1000 for s in own]) for k, own in sizes.items()}
        )
        axes.set(xlabel="cases taught", ylabel="thousands of characters", ylim=(0, None))
        axes.grid(True, axis="y")
        return figure

    def overlap(self, overlap: Overlap) -> Figure:
        labels = list(overlap.recovered)[:MOST_ROWS]
        names = [*map(self._name, labels), "any of them"]
        left = 0.2 + max(map(_inches, names))
        figure, axes = _canvas(left, max(4.2 - left, 3), 0.5, max(2.2, ROW * len(names)), top=0.35)
        alone = [overlap.alone[label] for label in labels]
        totals = [*(overlap.recovered[label] for label in labels), overlap.union]
        shared = [total - own for total, own in zip(totals, alone, strict=False)]
        rows = range(len(labels))
        axes.barh(rows, shared, 0.65, color="#a9cbe3", label="with others")
        axes.barh(rows, alone, 0.65, shared, color=COLOURS[0], label="by it alone")
        axes.barh(len(labels), overlap.union, 0.65, color="#777777")
        for y, total in enumerate(totals):
            axes.text(total + overlap.failures / 80, y, f"{total:,}", va="center")
        axes.set_yticks(range(len(names)), names)
        axes.tick_params(axis="y", length=0)
        axes.set(xlim=(0, overlap.failures), ylim=(len(names) - 0.4, -0.6))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=_ROUND))
        axes.set_xlabel("first-trial failures recovered")
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)
        return figure

    def sweep(self, setting: SettingResult, sweep: SweepResult) -> Figure:
        points, baseline = sweep.points, self._results.baseline
        base = setting.conditions[baseline].rates
        values = [list(point.values.values()) for point in points]
        numeric = all(len(v) == 1 and type(v[0]) in (int, float) for v in values)
        xs = [v[0] for v in values] if numeric else list(range(len(points)))
        figure, axes = _canvas(0.6, 3.9, 0.2, 2.2, top=0.55)
        measures = [
            ("SR", [point.sr for point in points], base.sr or 0),
            ("AUC", [point.auc for point in points], base.auc or 0),
        ]
        for n, (name, rates, level) in enumerate(measures):
            line = sorted((x, 100 * rate) for x, rate in zip(xs, rates, strict=True))
            style = "-" if numeric else ""
            axes.plot(
                *zip(*line, strict=True), c=COLOURS[n], ls=style, marker=MARKERS[n], label=name
            )
            of_baseline = f"{name} of {_short(self._name(baseline), 12)}"
            axes.axhline(100 * level, c=COLOURS[n], lw=1, ls=DASHES[1 + 2 * n], label=of_baseline)
        if not numeric:
            axes.set_xlim(-0.5, len(xs) - 0.5)
        if len(points) <= 8 or not numeric:
            axes.set_xticks(xs, [_short(", ".join(map(str, v)), 48 // len(xs) + 1) for v in values])
        axes.set_xlabel(_short(", ".join(points[0].values)))
        _percent_axis(axes, "SR and AUC (%)")
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)
        return figure

    def _forest_rows(self, part: Part) -> Iterator[tuple[str, Comparison | None]]:
        """Yield each heading with None, and after it each condition's label with its comparison."""
        groups = list(part.pooled())
        for setting in self._results.settings:
            conditions = part.conditions_of(setting).items()
            comparisons = {label: c.vs_baseline for label, c in conditions if c.vs_baseline}
            groups.append((say.place(setting), comparisons))
        for heading, comparisons in groups:
            rows = [(label, each) for label, each in comparisons.items() if each.counts.analysed]
            if rows and heading:
                yield heading, None
            yield from rows

    def _curves(
        self, setting: SettingResult, xs: Mapping[str, Sequence[float]]
    ) -> tuple[Figure, Axes]:
        """Plot each condition's success by trial, with its trials placed at its own `xs`."""
        curves = {k: each.rates.curve for k, each in setting.conditions.items() if each.analysed}
        percents = {k: (xs[k], [100 * rate for rate in curve]) for k, curve in curves.items()}
        figure, axes = self._lines(percents)
        _percent_axis(axes, "cases solved (%)")
        return figure, axes

    def _lines(
        self, points: Mapping[str, tuple[Sequence[float], Sequence[float]]]
    ) -> tuple[Figure, Axes]:
        """Plot a line for each condition, from its xs and its ys, under a legend."""
        labels = list(points)[:MOST_ROWS]
        names = list(map(self._name, labels))
        widest = 0.55 + max(map(_inches, names))
        columns = max(1, int(4.5 / widest))
        rows = math.ceil(len(names) / columns)
        figure, axes = _canvas(0.6, 3.9, max(0.2, widest - 4.3), 2.2, top=0.15 + ROW * rows)
        lines = []
        for label in labels:
            xs, ys = points[label]
            lines += axes.plot(xs, ys, **self._look(label, markevery=1 + len(ys) // 20))
        axes.legend(
            lines,
            names,
            loc="lower left",
            bbox_to_anchor=(-0.12, 1),
            ncols=columns,
            borderaxespad=0.2,
            columnspacing=1.2,
            handlelength=2.4,
            handletextpad=0.4,
        )
        return figure, axes

    def _name(self, label: str) -> str:
        return _short(say.title(self._results, label))

    def _look(self, label: str, **more: Any) -> dict[str, Any]:
        if label == self._results.baseline:
            return {"color": INK, "marker": "o", "markerfacecolor": "white", "zorder": 3, **more}
        n = self._look_numbers[label]
        return {
            "color": COLOURS[n % len(COLOURS)],
            "marker": MARKERS[n % len(MARKERS)],
            "linestyle": DASHES[(n + 1) % len(DASHES)],
            **more,
        }


def _canvas(
    left: float, width: float, right: float, height: float, top: float = 0.1
) -> tuple[Figure, Axes]:
    """Return a new figure with axes of this width and height, and these margins, all in inches.

    The margins are given outright because matplotlib's own layout doubles the time to draw.
    """
    bottom = 0.5
    across, down = left + width + right, bottom + height + top
    figure = Figure(figsize=(across, down))
    axes = figure.add_axes((left / across, bottom / down, width / across, height / down))
    axes.xaxis.set_label_coords(0.5, -0.29 / height)
    axes.yaxis.set_label_coords(-0.42 / width, 0.5)
    return figure, axes


def _percent_axis(axes: Axes, label: str) -> None:
    """Fit the y axis to the percentages that were plotted, without passing 0 or 100."""
    low, high = axes.dataLim.intervaly
    margin = 1 + (high - low) / 20
    limits = (max(low - margin, 0), min(high + margin, 100)) if high > 1e-9 else (0, 100)
    axes.set(ylabel=label, ylim=limits)
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=_ROUND))
    axes.grid(True, axis="y")
    for line in axes.lines:  # A marker at 0 or 100 would otherwise be cut in half.
        line.set_clip_on(False)


@functools.lru_cache
def _inches(text: str) -> float:
    return text_to_path.get_text_width_height_descent(text, FontProperties(), False)[0] / 72


def _short(text: str, most: int = LONGEST_LABEL) -> str:
    """Shorten a text by cutting out its middle, since a sweep's labels differ at the end."""
    text = say.one_line(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2) or len(text) :]}"
