"""Draws the figures. Marker and dash tell conditions apart as well as colour does."""

import functools
import io
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from vrl_core.tools.report.analysis.outcomes import Data
from vrl_core.tools.report.render import phrases as say
from vrl_core.tools.report.render.parts import Part

INK, FAINT = "#222222", "#dddddd"
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]  # Okabe and Ito's
MARKERS = "s^DvPX<"
DASHES = ["-", (0, (4, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (1, 1.2)), (0, (8, 2))]
LONGEST_LABEL = 40
MOST_ROWS = 200
ROW = 0.2
"""Inches. Margins are worked out here, because matplotlib's layout doubles the time."""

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
    def __init__(self, report: Data) -> None:
        self.report, self.figure = report, Figure()
        self._reusable: dict[str, Axes] = {}
        every = (c for s in report["settings"] for c in (*s["conditions"], *s["other_budgets"]))
        self.order = {label: n for n, label in enumerate(dict.fromkeys(every), -1)}

    def write(
        self, draw: Callable[["Plots"], None], targets: Mapping[str, Path | io.BytesIO]
    ) -> None:
        """Draw one figure with a method below, and save it in each format."""
        with _DRAWING, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            draw(self)
            for format, target in targets.items():
                self.figure.savefig(target, format=format, dpi=200, metadata=_UNDATED.get(format))

    def forest(self, part: Part) -> None:
        rows = list(self._forest_rows(part))[:MOST_ROWS]
        names = [_short(name) if result is None else self._name(name) for name, result in rows]
        left = 0.35 + 1.15 * max(map(_inches, names))
        axes = self._axes("forest", left, 4.0, 0.7, ROW * (len(rows) + 1))
        beside = axes.get_yaxis_transform()
        for y, ((label, result), name) in enumerate(zip(rows, names, strict=True)):
            weight, indent = ("normal", 0.2) if result else ("bold", 0.05)
            axes.text((indent - left) / 4, y, name, weight=weight, va="center", transform=beside)
            if result:
                look = self._look(label, linestyle="", ms=8, mec="white", mew=0.7)
                for ends, width in [("sr_interval_adjusted", 1), ("sr_interval", 3)]:
                    bar = [100 * end for end in result[ends]]
                    axes.plot(bar, [y, y], c=look["color"], lw=width, solid_capstyle="butt")
                axes.plot(100 * result["sr_diff"], y, **look)
                weight = "normal" if result["verdict"] == "unclear" else "bold"
                axes.text(1.02, y, result["verdict"], weight=weight, va="center", transform=beside)
        axes.axvline(0, color=INK, linewidth=0.8, zorder=1)
        axes.set(ylim=(len(rows) - 0.3, -0.7), yticks=[])
        axes.set_xlabel(f"SR less that of {self._name(self.report['baseline'])} (points)")
        axes.spines["left"].set_visible(False)
        axes.grid(True, axis="x")

    def success(self, setting: Data) -> None:
        trials = range(1, setting["trials"] + 1)
        axes = self._curves("success", dict.fromkeys(setting["conditions"], trials), setting)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlabel("trial")

    def cost(self, setting: Data, measure: str) -> None:
        spent = {c: entry["cost"][f"{measure}_curve"] for c, entry in setting["conditions"].items()}
        axes = self._curves("cost", spent, setting)
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=_ROUND))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
        axes.set_xlabel("tokens per case" if measure == "tokens" else "dollars per case")
        axes.set_xlim(left=0)

    def overlap(self, overlap: Data) -> None:
        labels = list(overlap["recovered"])[:MOST_ROWS]
        names = [*map(self._name, labels), "any of them"]
        left = 0.2 + max(map(_inches, names))
        axes = self._axes(
            "overlap", left, max(4.2 - left, 3), 0.5, max(2.2, ROW * len(names)), top=0.35
        )
        alone = [overlap["alone"][label] for label in labels]
        totals = [*(overlap["recovered"][label] for label in labels), overlap["union"]]
        shared = [total - own for total, own in zip(totals, alone, strict=False)]
        rows = range(len(labels))
        axes.barh(rows, shared, 0.65, color="#a9cbe3", label="with others")
        axes.barh(rows, alone, 0.65, shared, color=COLOURS[0], label="by it alone")
        axes.barh(len(labels), overlap["union"], 0.65, color="#777777")
        for y, total in enumerate(totals):
            axes.text(total + overlap["failures"] / 80, y, f"{total:,}", va="center")
        axes.set_yticks(range(len(names)), names)
        axes.tick_params(axis="y", length=0)
        axes.set(xlim=(0, overlap["failures"]), ylim=(len(names) - 0.4, -0.6))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=_ROUND))
        axes.set_xlabel("first-trial failures recovered")
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)

    def sweep(self, setting: Data, sweep: Data) -> None:
        points, base = sweep["points"], setting["conditions"][self.report["baseline"]]
        values = [list(point["values"].values()) for point in points]
        numeric = all(len(v) == 1 and type(v[0]) in (int, float) for v in values)
        xs = [v[0] for v in values] if numeric else list(range(len(points)))
        axes = self._axes(f"sweep {sweep['of']}", 0.6, 3.9, 0.2, 2.2, top=0.55)
        for n, measure in enumerate(["sr", "auc"]):
            line = sorted((x, 100 * point[measure]) for x, point in zip(xs, points, strict=True))
            colour, name = COLOURS[n], measure.upper()
            axes.plot(
                *zip(*line, strict=True), c=colour, ls="-" * numeric, marker=MARKERS[n], label=name
            )
            level = f"{name} of {_short(self._name(self.report['baseline']), 12)}"
            axes.axhline(100 * base[measure], c=colour, lw=1, ls=DASHES[1 + 2 * n], label=level)
        if not numeric:
            axes.set_xlim(-0.5, len(xs) - 0.5)
        if len(points) <= 8 or not numeric:
            axes.set_xticks(xs, [_short(", ".join(map(str, v)), 48 // len(xs) + 1) for v in values])
        axes.set(xlabel=_short(", ".join(points[0]["values"])), ylabel="SR and AUC (%)")
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)
        axes.grid(True, axis="y")

    def _forest_rows(self, part: Part) -> Iterator[tuple[str, Data | None]]:
        """A heading with no result, and then each condition with its result."""
        groups = list(part.pooled())
        for setting in self.report["settings"]:
            results = {label: entry["vs_baseline"] for label, entry in setting[part.key].items()}
            groups.append((say.place(setting), results))
        for name, results in groups:
            rows = [
                (label, result)
                for label, result in results.items()
                if result and result["analysed"]
            ]
            yield from [(name, None)] if rows and name else []
            yield from rows

    def _curves(self, kind: str, xs: dict[str, Sequence[float]], setting: Data) -> Axes:
        drawn = [(c, e["curve"]) for c, e in setting["conditions"].items() if e["curve"]]
        curves = dict(drawn[:MOST_ROWS])
        names = list(map(self._name, curves))
        widest = 0.55 + max(map(_inches, names))
        columns = max(1, int(4.5 / widest))
        rows = -(-len(names) // columns)
        axes = self._axes(kind, 0.6, 3.9, max(0.2, widest - 4.3), 2.2, top=0.15 + ROW * rows)
        lines = []
        for label, curve in curves.items():
            look = self._look(label, markevery=1 + len(curve) // 20)
            lines += axes.plot(xs[label], [100 * rate for rate in curve], **look)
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
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=_ROUND))
        low, high = axes.get_ylim()
        axes.set(ylabel="cases solved (%)", ylim=(max(low - 1, -2), min(high + 1, 102)))
        axes.grid(True, axis="y")
        return axes

    def _axes(
        self, kind: str, left: float, width: float, right: float, height: float, top: float = 0.1
    ) -> Axes:
        """Making axes takes longer than drawing on them, so each kind's are wiped and reused."""
        if axes := self._reusable.get(kind):
            for artist in [*axes.lines, *axes.patches, *axes.texts]:
                artist.remove()
            axes.containers.clear()
            axes.relim()
            axes.autoscale()
        else:
            axes = self._reusable[kind] = Figure().add_axes((0, 0, 1, 1))
        bottom = 0.5
        across, down = left + width + right, bottom + height + top
        self.figure = cast(Figure, axes.figure)
        self.figure.set_size_inches(across, down)
        axes.set_position((left / across, bottom / down, width / across, height / down))
        axes.xaxis.set_label_coords(0.5, -0.29 / height)
        axes.yaxis.set_label_coords(-0.42 / width, 0.5)
        return axes

    def _name(self, label: str) -> str:
        return _short(say.title(self.report, label))

    def _look(self, label: str, **more: Any) -> dict[str, Any]:
        if (n := self.order[label]) < 0:
            return {"color": INK, "marker": "o", "markerfacecolor": "white", "zorder": 3, **more}
        return {
            "color": COLOURS[n % len(COLOURS)],
            "marker": MARKERS[n % len(MARKERS)],
            "linestyle": DASHES[(n + 1) % len(DASHES)],
            **more,
        }


@functools.lru_cache
def _inches(text: str) -> float:
    return text_to_path.get_text_width_height_descent(text, FontProperties(), False)[0] / 72


def _short(text: str, most: int = LONGEST_LABEL) -> str:
    """Cut in the middle, since a sweep's labels differ at the end."""
    text = say.one_line(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2) or len(text) :]}"
