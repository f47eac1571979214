"""Finds the cheatsheet in a curator's reply, for every form of Dynamic Cheatsheet."""

import re

import attrs

from vrl_core import Reply
from vrl_plugins_updates.answers import answer_in

_TAG = re.compile(r"(?:\*\*)?<(/?)cheat[ _-]?sheet(?: \w+=[^<>\n]{1,80})?>(?:\*\*)?", re.IGNORECASE)
# What a sentence that names both tags has between them: a word or so, in any language.
_JOINS_TAGS = re.compile(r"\W*(?:(?:and|to|or|your sheet|the sheet)\W*)?| \w+ |\w", re.IGNORECASE)
_NEAR = 40


@attrs.frozen
class _Sheet:
    text: str
    is_set_apart: bool
    """Its opening tag is at the edge of a line or follows a colon, and is not in mid-sentence."""


def sheet_in(reply: Reply, old: str) -> str:
    """Return the sheet that a reply gives in the place of `old`, or "" if it has no whole one."""
    return _last_sheet(answer_in(reply, "cheatsheet"), old, is_finished=reply.stop_reason == "end")


def _last_sheet(answer: str, old: str, *, is_finished: bool) -> str:
    """Return the last new sheet in an answer, or "" if it has no whole one.

    A sheet's tags stand at the edge of a line, while a sentence that mentions them goes on around
    them. A reply that was not cut off may leave out the closing tag.
    """
    sheets, opening = _closed_sheets(answer, is_finished=is_finished)
    if opening and _opens_a_last_sheet(answer, opening, follows_a_sheet=bool(sheets)):
        if not is_finished:
            return ""
        if unclosed := _without_outer_fence(answer[opening.end() :].strip()):
            sheets.append(_Sheet(unclosed, is_set_apart=True))
    set_apart = [sheet for sheet in sheets if sheet.is_set_apart]
    texts = [sheet.text for sheet in set_apart or sheets]
    new = [text for text in texts if text != old] or texts
    return new[-1] if new else ""


def _closed_sheets(answer: str, *, is_finished: bool) -> tuple[list[_Sheet], re.Match[str] | None]:
    """Return the sheets between two tags, and any opening tag after them that is never closed."""
    sheets: list[_Sheet] = []
    opening: re.Match[str] | None = None
    end = len(answer.rstrip())
    for tag in _TAG.finditer(answer):
        if _is_mention(answer, tag):
            continue
        is_last_line = tag.end() == end and _edges(answer, tag) == 2
        lacks_only_its_slash = opening and is_last_line and is_finished
        if tag[1] or lacks_only_its_slash:
            if opening and not _is_inside_sheet(answer, opening, tag):
                text = answer[opening.end() : tag.start()]
                if not _JOINS_TAGS.fullmatch(text):
                    sheets.append(_Sheet(text.strip(), _opens_sheet(answer, opening)))
                opening = None
        elif opening is None or _edges(answer, tag) >= _edges(answer, opening):
            opening = tag
    return sheets, opening


def _opens_a_last_sheet(answer: str, tag: re.Match[str], *, follows_a_sheet: bool) -> bool:
    """Return whether an unclosed tag opens a sheet. After a whole one, it needs its own line."""
    return _edges(answer, tag) == 2 if follows_a_sheet else _opens_sheet(answer, tag)


def _without_outer_fence(sheet: str) -> str:
    """Drop the mark that closes a code fence around an unclosed sheet."""
    return sheet.removesuffix("```").rstrip() if sheet.count("```") % 2 else sheet


def _opens_sheet(answer: str, tag: re.Match[str]) -> bool:
    return bool(_edges(answer, tag)) or _just_before(answer, tag).rstrip().endswith(":")


def _just_before(answer: str, tag: re.Match[str]) -> str:
    return answer[max(0, tag.start() - _NEAR) : tag.start()]


def _is_mention(answer: str, tag: re.Match[str]) -> bool:
    return answer[tag.start() - 1 : tag.start()] == answer[tag.end() : tag.end() + 1] == "`"


def _is_inside_sheet(answer: str, opening: re.Match[str], closing: re.Match[str]) -> bool:
    """Return whether a closing tag is only named by an entry, with the true one still to come."""
    if _edges(answer, closing) or not _edges(answer, opening):
        return False
    following = _TAG.search(answer, closing.end())
    return following is not None and bool(following[1])


def _edges(answer: str, tag: re.Match[str]) -> int:
    """Count the ends of its line that a tag touches: none, one or both."""
    before = _just_before(answer, tag).rpartition("\n")[2]
    after = answer[tag.end() : tag.end() + _NEAR].partition("\n")[0]
    return sum(not side.strip(" \t\r*#") for side in (before, after))
