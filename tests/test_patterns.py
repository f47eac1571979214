"""No regular expression in the source has a possessive quantifier or an atomic group.

Python before 3.11.5, which includes Debian 12's, matches some of them wrongly, with no error.
Write a pattern that has only one way to match instead.
"""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
ESCAPE_OR_SET = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]", re.DOTALL)
NAME_WITH_PLUSES = re.compile(r"\b(?:C|[A-Za-z]{3,})\+\+")
FORBIDDEN = re.compile(r"[*+?]\+|\{\d*,?\d*\}\+|\(\?>")


def strings(node):
    """Yield each string but the docstrings, with its line. An f-string's fields become `x`."""
    if isinstance(node, ast.JoinedStr):
        parts = (part.value if isinstance(part, ast.Constant) else "x" for part in node.values)
        yield node.lineno, "".join(parts)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.lineno, node.value
    elif isinstance(node, ast.Constant) and isinstance(node.value, bytes):
        yield node.lineno, node.value.decode("latin-1")
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in ast.iter_child_nodes(node):
            yield from strings(child)


def offending_lines(source):
    return [
        line
        for line, text in strings(ast.parse(source))
        if FORBIDDEN.search(ESCAPE_OR_SET.sub("x", NAME_WITH_PLUSES.sub("x", text)))
    ]


@pytest.mark.parametrize(
    "source",
    ['r"\\s*+"', '"a++"', 'b"a?+"', '"a{2,}+"', '"(?>a)"', 'f"{word}*+"', '"(?:[*+]|b)" "*+"'],
)
def test_each_form_is_noticed(source):
    assert offending_lines(f"pattern = {source}") == [1]


@pytest.mark.parametrize("source", ['r"\\++"', '"[-*+]"', 'r"[\\]?+]"', 'f"{word}+"', '"C++"'])
def test_ordinary_patterns_pass(source):
    assert offending_lines(f"pattern = {source}") == []


def test_the_source_has_no_pattern_that_an_old_python_mismatches():
    files = [*ROOT.glob("vrl_*/src/**/*.py"), *ROOT.glob("examples/*/src/**/*.py")]
    assert files
    found = [
        f"{file.relative_to(ROOT)}:{line}"
        for file in files
        for line in offending_lines(file.read_bytes())
    ]
    assert not found, __doc__
