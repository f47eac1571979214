"""Draws the figures. Marker and dash tell conditions apart as well as colour does."""

import functools
import io
import math
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from vrl_core.tools.report.render import phrases as say
from vrl_core.tools.report.render.colours import CONDITIONS, FAINT, GREY, INK, PALE, PAPER
from vrl_core.tools.report.results.comparisons import Comparison
from vrl_core.tools.report.results.learning import Size, Stretch
from vrl_core.tools.report.results.measures import Overlap, SweepResult
from vrl_core.tools.report.results.study import Results, SettingResult

MARKERS = "s^DvPX<"
DASHES = ["-", (0, (4, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (1, 1.2)), (0, (8, 2))]
LONGEST_LABEL = 40
LONGEST_HEADING = 60
MOST_ROWS = 200
ROW = 0.2
"""The height of a row, in inches."""

_DRAWING = threading.Lock()  # The settings of matplotlib are global.
_TICK_STEPS = [1, 2, 5, 10]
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
    **dict.fromkeys(
        ["text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"], INK
    ),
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

    def forest(
        self, groups: Sequence[tuple[str, Mapping[str, Comparison]]], rival: str | None
    ) -> Figure:
        """Plot comparisons under their headings. `rival` is None if the headings name theirs."""
        rows: list[tuple[str, Comparison | None]] = []
        for heading, comparisons in groups:
            found = [(label, each) for label, each in comparisons.items() if each.counts.analysed]
            if found and heading:
                rows.append((heading, None))
            rows += found
        rows = rows[:MOST_ROWS]

        names = [self._name(label) for label, comparison in rows if comparison]
        left, width = 0.45 + max(map(_inches, names), default=0), 4.0
        figure, axes = _canvas(left, width, 0.7, ROW * (len(rows) + 1))
        for y, (text, comparison) in enumerate(rows):
            if comparison:
                _beside(axes, (0.2 - left) / width, y, self._name(text))
                self._forest_bar(axes, y, text, comparison)
            else:
                backing = {"facecolor": PAPER, "edgecolor": "none", "pad": 1.5}
                heading = _shortened(text, LONGEST_HEADING)
                _beside(axes, (0.05 - left) / width, y, heading, weight="bold", bbox=backing)
        axes.axvline(0, color=INK, linewidth=0.8, zorder=1)
        axes.set(ylim=(len(rows) - 0.3, -0.7), yticks=[])
        against = f"over {self._name(rival)}" if rival else "at equal spend"
        axes.set_xlabel(f"gain in success rate {against} (points)")
        axes.spines["left"].set_visible(False)
        axes.grid(True, axis="x")
        return figure

    def _forest_bar(self, axes: Axes, y: int, label: str, comparison: Comparison) -> None:
        sr = comparison.sr
        look = self._look(label, linestyle="", ms=8, mec=PAPER, mew=0.7)
        for ends, width in [(sr.interval_adjusted, 1), (sr.interval, 3)]:
            bar = [100 * end for end in ends or ()]
            axes.plot(bar, [y, y], c=look["color"], lw=width, solid_capstyle="butt")
        axes.plot(100 * (sr.diff or 0), y, **look)
        word = "withheld" if comparison.verdict_withheld else comparison.verdict
        _beside(axes, 1.02, y, word, weight="normal" if comparison.verdict == "unclear" else "bold")

    def success(self, setting: SettingResult) -> Figure:
        trials = range(1, setting.trials + 1)
        figure, axes = self._curves(setting, dict.fromkeys(setting.conditions, trials))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlabel("trial")
        return figure

    def cost(self, setting: SettingResult, unit: str, spent: Mapping[str, list[float]]) -> Figure:
        figure, axes = self._curves(setting, spent)
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=_TICK_STEPS))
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
        axes.barh(rows, shared, 0.65, color=PALE, label="with others")
        axes.barh(rows, alone, 0.65, shared, color=CONDITIONS[0], label="by it alone")
        axes.barh(len(labels), overlap.union, 0.65, color=GREY)
        for y, total in enumerate(totals):
            axes.text(total + overlap.failures / 80, y, f"{total:,}", va="center")
        axes.set_yticks(range(len(names)), names)
        axes.tick_params(axis="y", length=0)
        axes.set(xlim=(0, overlap.failures), ylim=(len(names) - 0.4, -0.6))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=_TICK_STEPS))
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
                *zip(*line, strict=True), c=CONDITIONS[n], ls=style, marker=MARKERS[n], label=name
            )
            of_baseline = f"{name} of {_shortened(self._name(baseline), 12)}"
            axes.axhline(
                100 * level, c=CONDITIONS[n], lw=1, ls=DASHES[1 + 2 * n], label=of_baseline
            )
        if not numeric:
            axes.set_xlim(-0.5, len(xs) - 0.5)
        if len(points) <= 8 or not numeric:
            axes.set_xticks(
                xs, [_shortened(", ".join(map(str, v)), 48 // len(xs) + 1) for v in values]
            )
        axes.set_xlabel(_shortened(", ".join(points[0].values)))
        _percent_axis(axes, "SR and AUC (%)")
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)
        return figure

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
        return _shortened(say.title(self._results, label))

    def _look(self, label: str, **more: Any) -> dict[str, Any]:
        """Return the colour, marker and dash of a condition, as arguments for `plot`."""
        if label == self._results.baseline:
            return {"color": INK, "marker": "o", "markerfacecolor": PAPER, "zorder": 3, **more}
        n = self._look_numbers[label]
        return {
            "color": CONDITIONS[n % len(CONDITIONS)],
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


def _beside(axes: Axes, x: float, y: int, text: str, **style: Any) -> None:
    """Write a text in row `y`. `x` is 0 at the left edge of the axes, and 1 at the right."""
    axes.text(x, y, text, va="center", transform=axes.get_yaxis_transform(), **style)


def _percent_axis(axes: Axes, label: str) -> None:
    """Fit the y axis to the percentages that were plotted, without passing 0 or 100."""
    low, high = axes.dataLim.intervaly
    margin = 1 + (high - low) / 20
    limits = (max(low - margin, 0), min(high + margin, 100)) if high > 1e-9 else (0, 100)
    axes.set(ylabel=label, ylim=limits)
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=_TICK_STEPS))
    axes.grid(True, axis="y")
    for line in axes.lines:  # A marker at 0 or 100 would otherwise be cut in half.
        line.set_clip_on(False)


@functools.lru_cache
def _inches(text: str) -> float:
    """Return how wide a text is when drawn."""
    return text_to_path.get_text_width_height_descent(text, FontProperties(), False)[0] / 72


def _shortened(text: str, most: int = LONGEST_LABEL) -> str:
    """Shorten a text by cutting out its middle, since a sweep's labels differ at the end."""
    text = say.one_line(text)
    if len(text) <= most:
        return text
    half = most // 2
    return f"{text[:half]}…{text[len(text) - half :]}"
