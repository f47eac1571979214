"""Reads the decision tree in a plan of VEX², so that the viewer can draw it."""

import re

import attrs

from vrl_core import Outline

_NODE = re.compile(r"[ \t]*(?:[-*+]|\d+\.) +(.*)")
_LEAF = re.compile(r"[*`]*\[(next|reserve|parked)\W+(?:quota\W+)?(\d{1,4})\][*`:]*", re.IGNORECASE)
"""A leaf's status and its quota of trials, as in `[next, 2]`."""
_HEADING = re.compile(r"(?:#+ +|\*\*)(.{1,200}?)[*:]*")
_BOLD = re.compile(r"\*\*([^*]+)\*\*")
_DEEPEST = 12


@attrs.define
class _Item:
    """An item of a Markdown list."""

    indent: int
    lines: list[str]

    @property
    def text(self) -> str:
        return " ".join(line.strip() for line in self.lines)


def plan_tree(plan: str) -> Outline | None:
    """Return the tree, with each leaf's status and quota as its tag, or None if there is none."""
    items = _tree_items(plan)
    quotas = [leaf[2] for item in items if (leaf := _LEAF.search(item.text))]
    if not quotas:
        return None
    return Outline("Plan", f"quotas {' + '.join(quotas)}", _branches(items, _DEEPEST))


def _tree_items(plan: str) -> list[_Item]:
    """Return the list items of the first section that has a leaf."""
    items: list[_Item] = []
    in_item = False
    for line in plan.splitlines():
        text = line.strip()
        indent = len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())
        if node := _NODE.fullmatch(line):
            items.append(_Item(indent, [node[1]]))
            in_item = True
        elif not text or text.startswith(("```", "---", "</")):
            in_item = False
        elif items and indent > items[-1].indent and not text.startswith("#"):
            items[-1].lines.append(text)
            in_item = True
        elif _HEADING.fullmatch(text):
            if any(_LEAF.search(part) for item in items for part in item.lines):
                break
            items, in_item = [], False
        elif in_item and not text.endswith(":"):  # Markdown lets a wrapped line go unindented.
            items[-1].lines.append(text)
        else:
            in_item = False
    return items


def _branches(items: list[_Item], depth: int) -> tuple[Outline, ...]:
    """Nest the items by their indentation, at most `depth` levels deep."""
    groups: list[list[_Item]] = []  # Each is an item, and then all those below it.
    for item in items:
        if groups and depth and item.indent > groups[-1][0].indent:
            groups[-1].append(item)
        else:
            groups.append([item])
    nodes = []
    for item, *below in groups:
        leaf = _LEAF.search(item.text)
        tag = f"{leaf[1].lower()}, {leaf[2]}" if leaf else ""
        plain = _BOLD.sub(r"\1", _LEAF.sub("", item.text)).strip()
        nodes.append(Outline(plain, tag, _branches(below, depth - 1)))
    return tuple(nodes)
