"""A report as a LaTeX document. Each table needs only booktabs, so it can be pasted elsewhere."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from vrl_core.tools.report.render.blocks import Block, Gallery, Heading, Notes, Row, TableBlock

ROWS_PER_PAGE = 44
_PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,graphicx}
\setlength{\parindent}{0pt}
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
    "λ": r"$\lambda$",
    **{c: f"$\\{unicodedata.name(c).split()[-1].lower()}$" for c in "αβγδεζηθικμνξπρστυφχψω"},
}


def latex(headline: str, blocks: Iterable[Block]) -> str:
    parts = ("\n".join(_lines(block)) for block in blocks)
    title = f"\\section*{{{_escaped(headline)}}}"
    return "\n\n".join([_PREAMBLE, title, *parts, r"\end{document}"])


def _lines(block: Block) -> Iterator[str]:
    match block:
        case Heading(words):
            yield f"\\section*{{{_escaped(words)}}}"
        case Notes(items):
            yield r"\subsection*{Notes}"
            yield r"\begin{itemize}"
            yield from (f"\\item {_escaped(item)}" for item in items)
            yield r"\end{itemize}"
        case Gallery(pictures):
            for picture in pictures:
                yield r"\par\bigskip\begin{minipage}{\linewidth}"
                yield f"\\fitted{{\\includegraphics{{{picture.source}.pdf}}}}\\par"
                yield f"{{\\small {_escaped(picture.caption)}}}"
                yield r"\end{minipage}\par"
        case TableBlock():
            yield from _table(block)


def _table(table: TableBlock) -> Iterator[str]:
    width, body = len(table.columns), []
    for name, rows in table.groups:
        if name:
            body.append(
                rf"\addlinespace\multicolumn{{{width}}}{{l}}{{\emph{{{_escaped(name)}}}}} \\"
            )
        body += map(_row, rows)
    yield f"\\subsection*{{{_escaped(table.title)}}}"
    for start in range(0, len(body), ROWS_PER_PAGE):
        yield f"\\fitted{{%\n\\begin{{tabular}}{{{'l' * table.words:r<{width}}}}"
        yield from (r"\toprule", _row(table.columns), r"\midrule")
        yield from body[start : start + ROWS_PER_PAGE]
        yield "\\bottomrule\n\\end{tabular}%\n}\\par\\smallskip"
    if table.legend:
        yield f"{{\\small {_escaped(table.legend)}}}"


def _row(cells: Row) -> str:
    return " & ".join(map(_escaped, cells)) + r" \\"


def _escaped(words: str) -> str:
    """A character that pdfLaTeX has no glyph for is given by its code point."""
    spelt = "".join(
        _SPECIAL.get(char) or (char if char.encode("cp1252", "ignore") else f"U+{ord(char):04X}")
        for char in words
    )
    return re.sub(r"(?<![\w-])-(?=\d)", "$-$", spelt).replace("--", "-{}-")
