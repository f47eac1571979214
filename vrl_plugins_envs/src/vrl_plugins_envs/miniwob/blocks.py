"""Reads a block of actions, with its loops. Nothing here is executed.

A block is done exactly as it is written, or else all of it is refused.
"""

import ast
import operator
import re
from collections.abc import Callable

import attrs

from vrl_plugins_envs.miniwob import syntax
from vrl_plugins_envs.miniwob.syntax import Refusal

MAX_ACTIONS = 1000
"""The most actions in one block, with its loops unrolled."""

_CALL = re.compile(syntax.PATTERN, re.IGNORECASE)
_ROUGH_CALL = re.compile(rf"{syntax.NAME}\((.*)\)", re.IGNORECASE)
"""A call whose quotes may not match."""
_NAMES_A_CALL = re.compile(rf"\b{syntax.NAME}\(", re.IGNORECASE)
_ENDS_CALL = re.compile(r"[`*]*(?:[\s.;,#]|$)")
_DECORATION = re.compile(r"(?:```\w*$|[-*>`\s]|\d+[.)]|action(?: ?\d+)?\**:|await\b)*", re.I)
"""What a chat model puts before a line: a fence, a bullet, a number or a label."""
_BETWEEN = re.compile(r"(?:[`;,\s]|\*\*(?![ \d])|\.(?!\w)|and\b|then\b|await\b)*", re.IGNORECASE)
"""What may stand between two calls on one line."""
_WRAPPED = re.compile(r"\(\r?\n[ \t]*([\"'].*[\"']),?\r?\n[ \t]*\)")
"""A string argument on a line of its own, as a code formatter leaves it."""
_LOOP = re.compile(r"for\s+\w+\s+in\s+range\(([^:]{1,100})\)\s*:")
_COUNT = r"\b(?:twice|thrice|times|repeat\w*|\d+x)\b|[x×*][ ]?\d"
_CODE = re.compile(
    rf"""[\w.]+[(\[] | [\w.\[\], ]{{1,80}}[-+*/]?=[^=] | [)\]}}"']
    | (?:break|continue|return|raise|import)\b
    | (?i:if|elif|else|for|while|with|def|class|try|except|finally|async)\b.*:
    | (?=.*:$).*(?:{_COUNT})""",
    re.VERBOSE,
)
"""The start of a line of code: a call, an assignment, a keyword, or a heading like "Twice:"."""
_QUALIFIES = re.compile(
    rf"^(?:if|else|for|or|unless|until|while)\b|^[-+*/%&|=<>]\S|\w\(|{_COUNT}", re.IGNORECASE
)
"""Words after a call that change whether or how often it is meant to run."""
_INSTRUCTION = re.compile(r"[a-z][\w ]*|Repeat\b.*")
"""A line such as "scroll down", which is an instruction and not a sentence of comment."""
_COMMENT = ("#", "// ")
_ARITHMETIC: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}
_ALLOWED = "A block may hold only actions and `for _ in range(N):` loops with a plain number N."


@attrs.frozen
class _Statement:
    text: str
    indent: int
    calls: list[str]
    repeats: int | None = None
    """How often its body runs, if it is a loop."""


@attrs.define
class _Loop:
    indent: int
    repeats: int
    body_indent: int | None = None
    actions: list[str] = attrs.Factory(list)


def read(text: str) -> list[str]:
    """Return the actions in a reply.

    A block that cannot be done as written is returned whole, as one action. The episode then
    refuses it with the reason, and does no part of it.
    """
    try:
        return actions_in(text)
    except Refusal:
        return [text.strip()]


def actions_in(text: str) -> list[str]:
    """Return the calls of a block, with its loops unrolled, or raise `Refusal`."""
    lines = [line.rstrip() for line in _WRAPPED.sub(r"(\1)", text).split("\n")]
    if not any(map(_has_a_call, lines)):
        return []
    try:
        return _unrolled(_statements(lines))
    except Refusal as refusal:
        if _CALL.fullmatch(text.strip()):  # It is a single action, and no block.
            raise
        raise Refusal(f"Nothing in this block was done. {refusal}") from None


def _has_a_call(line: str) -> bool:
    """Return whether a line is a call or code around one, and not prose that mentions one."""
    bare = _undecorated(line)
    if _ROUGH_CALL.match(bare):
        return True
    return bool(_CODE.match(bare) and _NAMES_A_CALL.search(bare))


def _undecorated(line: str) -> str:
    return line[_skip(_DECORATION, line, 0) :]


def _statements(lines: list[str]) -> list[_Statement]:
    """Return the lines that hold calls or loops. Prose may come before and after, not between."""
    statements: list[_Statement] = []
    interruption = None
    for line in lines:
        bare = _undecorated(line)
        if not bare or bare.startswith(_COMMENT):
            continue
        if statement := _statement(bare, _indent(line)):
            if interruption:
                raise _not_allowed(interruption)
            statements.append(statement)
        elif _CODE.match(bare) or (statements and _is_instruction(bare)):
            raise _not_allowed(bare)
        elif statements:
            interruption = interruption or bare
    return statements


def _indent(line: str) -> int:
    spaced = line.expandtabs(4)
    return len(spaced) - len(spaced.lstrip())


def _is_instruction(line: str) -> bool:
    """Return whether prose after a call asks for something more, and is not just a remark."""
    return bool(_INSTRUCTION.fullmatch(line) or _NAMES_A_CALL.search(line))


def _statement(line: str, indent: int) -> _Statement | None:
    """Return the loop and the calls that a line starts with, or None if it starts with neither."""
    loop = _LOOP.match(line)
    position = _skip(_BETWEEN, line, loop.end()) if loop else 0
    calls = []
    while call := _call_at(line, position):
        calls.append(call[1].lower() + line[call.end(1) : call.end()])
        position = _skip(_BETWEEN, line, call.end())
    if not loop and not calls:
        return None
    remark = line[position:]
    if remark and not remark.startswith(_COMMENT) and (not calls or _QUALIFIES.search(remark)):
        raise _not_allowed(line)
    for each in calls:
        syntax.parse(each, syntax.ALL_ACTIONS)  # A malformed call refuses the whole block.
    return _Statement(line, indent, calls, _repeats(loop[1], line) if loop else None)


def _call_at(line: str, position: int) -> re.Match[str] | None:
    call = _CALL.match(line, position)
    if call and _ENDS_CALL.match(line, call.end()):
        return call
    return _ROUGH_CALL.match(line, position)  # Its quotes are bad, which `parse` mends or explains.


def _repeats(arguments: str, line: str) -> int:
    """Return how often a loop runs, given the text between the brackets of its `range`."""
    try:
        listed = ast.parse(f"[{arguments}]", mode="eval").body
        if not isinstance(listed, ast.List):
            raise _not_allowed(line)
        return len(range(*map(_whole_number, listed.elts)))
    except (SyntaxError, ValueError, TypeError, ArithmeticError):
        raise _not_allowed(line) from None


def _whole_number(node: ast.expr) -> int:
    """Work out a sum such as `5 - 2` from its syntax tree."""
    match node:
        case ast.Constant(int(value)):
            return value
        case ast.UnaryOp(ast.USub(), operand):
            return -_whole_number(operand)
        case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
            return _ARITHMETIC[type(sign)](_whole_number(left), _whole_number(right))
    raise ValueError("this is not arithmetic on whole numbers")


def _unrolled(statements: list[_Statement]) -> list[str]:
    """Return the calls in the order in which they run, with each loop's body repeated."""
    block = _Loop(indent=-1, repeats=1)
    loops = [block]
    for statement in statements:
        # A body that lost its indentation is still plain if it is the block's last line.
        is_only_body = statement is statements[-1] and loops[-1].body_indent is None
        while statement.indent <= loops[-1].indent and not is_only_body:
            _close_loop(loops)
        inside = loops[-1]
        if inside is not block and inside.body_indent not in (None, statement.indent):
            raise Refusal(f"The indentation of `{_shortened(statement.text)}` fits no loop.")
        inside.body_indent = statement.indent
        if statement.repeats is None:
            _add(inside, statement.calls, 1)
        elif statement.calls:
            _add(inside, statement.calls, statement.repeats)
        else:
            loops.append(_Loop(statement.indent, statement.repeats))
    while loops[-1] is not block:
        _close_loop(loops)
    return block.actions


def _close_loop(loops: list[_Loop]) -> None:
    """End the innermost loop, and add its repeated body to the loop around it."""
    loop = loops.pop()
    if loop.body_indent is None:
        raise Refusal("A loop has no body. Indent the actions that it repeats.")
    _add(loops[-1], loop.actions, loop.repeats)


def _add(loop: _Loop, actions: list[str], repeats: int) -> None:
    if len(loop.actions) + len(actions) * repeats > MAX_ACTIONS:
        raise Refusal(f"A block may hold at most {MAX_ACTIONS} actions, repeats included.")
    loop.actions += actions * repeats


def _not_allowed(line: str) -> Refusal:
    return Refusal(f"`{_shortened(line)}` cannot be run. {_ALLOWED}")


def _shortened(line: str) -> str:
    return line if len(line) <= 80 else f"{line[:77]}..."


def _skip(pattern: re.Pattern[str], line: str, start: int) -> int:
    """Return the position after what the pattern matches at `start`."""
    match = pattern.match(line, start)
    return match.end() if match else start
