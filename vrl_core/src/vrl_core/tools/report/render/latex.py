"""A report as a LaTeX document. Each table needs only booktabs, so it can be pasted elsewhere."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from vrl_core.tools.report.render.blocks import (
    Bar,
    Block,
    Fold,
    Gallery,
    Notes,
    Opening,
    Row,
    Sketch,
    TableBlock,
)

ROWS_PER_PAGE = 44
CHARACTERS_PER_ROW = 160
PLOT_POINTS = 200
"""The width of a forest plot that is drawn in LaTeX itself."""

_PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,graphicx}
\setlength{\parindent}{0pt}
\setlength{\emergencystretch}{3em}
\newcommand{\fitted}[1]{\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{#1}}
\begin{document}"""
_SPECIAL = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*`"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "²": r"\textsuperscript{2}",
    "λ": r"$\lambda$",  # Unicode spells its name "lamda".
    **{c: f"$\\{unicodedata.name(c).split()[-1].lower()}$" for c in "αβγδεζηθικμνξπρστυφχψω"},
}
_MINUS = re.compile(r"(?<![\w-])-(?=\d)", re.ASCII)


def latex(headline: str, blocks: Iterable[Block]) -> str:
    title = f"\\section*{{{_escaped(headline)}}}"
    return "\n\n".join([_PREAMBLE, title, *map(_paragraph, blocks), r"\end{document}"])


def spellings(text: str) -> dict[str, str]:
    """Return how LaTeX writes each special character, and each of `text` that it has no glyph for.

    The latter are given by their code points.
    """
    foreign = sorted(char for char in set(text) if not char.encode("cp1252", "ignore"))
    return {char: f"U+{ord(char):04X}" for char in foreign} | _SPECIAL


def _paragraph(block: Block) -> str:
    return "\n".join(_lines(block))


def _lines(block: Block) -> Iterator[str]:
    match block:
        case Opening(answer):
            first, *rest = map(_escaped, answer.summary)
            yield " ".join([f"\\textbf{{{first}}}", *rest])
            yield from _listed("Warnings", answer.warnings)
            yield from _listed("Findings", [" ".join(each.sentences) for each in answer.findings])
            yield f"\\par{{\\small {_escaped(answer.key)}\\par}}"
            yield from _listed("Limits", answer.limits)
        case Sketch():
            yield from _sketch(block)
        case Fold():
            yield f"\\section*{{{block.title}}}"
            yield "\n\n".join(map(_paragraph, block.blocks))
        case Notes(items):
            yield from _listed("Notes", items)
        case Gallery(pictures):
            for picture in pictures:
                yield r"\par\bigskip\begin{minipage}{\linewidth}"
                yield f"\\fitted{{\\includegraphics{{{picture.source}.pdf}}}}\\par"
                yield f"{{\\small {_escaped(picture.caption)}}}"
                yield r"\end{minipage}\par"
        case TableBlock():
            yield from _table(block)


def _listed(title: str, items: Sequence[str]) -> Iterator[str]:
    if items:
        yield f"\\subsection*{{{title}}}"
        yield r"\begin{itemize}\setlength{\itemsep}{0pt}"
        yield from (f"\\item {_escaped(item)}" for item in items)
        yield r"\end{itemize}"


def _sketch(sketch: Sketch) -> Iterator[str]:
    yield f"\\subsection*{{{_escaped(sketch.title)}}}"
    yield "\\fitted{%\n\\begin{tabular}{lllr}"
    for bar in sketch.bars:
        cells = [_escaped(bar.name), bar.verdict, _drawn(bar, sketch.zero), _escaped(bar.numbers)]
        yield " & ".join(cells) + r" \\"
    yield "\\end{tabular}%\n}\\par"


def _drawn(bar: Bar, zero: float) -> str:
    low, middle, high, zero = (PLOT_POINTS * at for at in (bar.low, bar.middle, bar.high, zero))
    return (
        rf"\begin{{picture}}({PLOT_POINTS},6)"
        rf"\put({zero:.1f},-3.6){{\rule{{0.4pt}}{{12pt}}}}"
        rf"\put({low:.1f},2.5){{\rule{{{high - low:.1f}pt}}{{1pt}}}}"
        rf"\put({middle:.1f},3){{\circle*{{5}}}}"
        r"\end{picture}"
    )


def _table(table: TableBlock) -> Iterator[str]:
    yield f"\\subsection*{{{_escaped(table.title)}}}"
    for columns in _column_ranges(table):
        yield from _tabulars(table, [0, *columns])
    if table.legend:
        yield f"{{\\small {_escaped(table.legend)}}}"


def _column_ranges(table: TableBlock) -> list[list[int]]:
    """Split the columns after the first, so that no tabular is shrunk until it is illegible."""
    first, *widths = (max(map(len, c)) for c in zip(table.columns, *table.rows, strict=True))
    ranges: list[list[int]] = [[]]
    used = first
    for column, width in enumerate(widths, 1):
        if ranges[-1] and used + width > CHARACTERS_PER_ROW:
            ranges.append([])
            used = first
        ranges[-1].append(column)
        used += width + 2
    return ranges


def _tabulars(table: TableBlock, columns: Sequence[int]) -> Iterator[str]:
    """Yield some of a table's columns, in one `tabular` for each page."""

    def line(row: Row) -> str:
        return " & ".join(_escaped(row[column]) for column in columns) + r" \\"

    body = []
    for heading, rows in table.groups:
        if heading:
            title = rf"\emph{{{_escaped(heading)}}}"
            body.append(rf"\addlinespace\multicolumn{{{len(columns)}}}{{l}}{{{title}}} \\")
        body += map(line, rows)
    sides = "".join("l" if column < table.word_columns else "r" for column in columns)
    for start in range(0, len(body), ROWS_PER_PAGE):
        yield f"\\fitted{{%\n\\begin{{tabular}}{{{sides}}}"
        yield from (r"\toprule", line(table.columns), r"\midrule")
        yield from body[start : start + ROWS_PER_PAGE]
        yield "\\bottomrule\n\\end{tabular}%\n}\\par\\smallskip"


def _escaped(words: str) -> str:
    spelling = spellings(words)
    spelt = "".join(spelling.get(char, char) for char in words)
    return re.sub("-(?=-)", "-{}", _MINUS.sub("$-$", spelt))
