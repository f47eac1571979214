"""Finds the cheatsheet in a curator's reply, for every form of Dynamic Cheatsheet."""

import re

from vrl_core import Reply
from vrl_plugins_updates.answers import answer_in

_TAG = re.compile(r"(?:\*\*)?<(/?)cheat[ _-]?sheet(?: \w+=[^<>\n]{1,80})?>(?:\*\*)?", re.IGNORECASE)
# What a sentence that names both tags has between them: a word or so, in any language.
_JOINS_TAGS = re.compile(r"\W*(?:(?:and|to|or|your sheet|the sheet)\W*)?| \w+ |\w", re.IGNORECASE)
_NEAR = 40


def sheet_in(reply: Reply, old: str) -> str:
    """Return the sheet that a reply gives in the place of `old`, or "" if it has no whole one."""
    return _last_sheet(answer_in(reply, "cheatsheet"), old, is_finished=reply.stop_reason == "end")


def _last_sheet(answer: str, old: str, *, is_finished: bool) -> str:
    """Return the last new sheet in an answer, or "" if it has no whole one.

    A sheet's tags stand at the edge of a line, while a sentence that mentions them goes on around
    them. A reply that was not cut off may leave out the closing tag.
    """
    sheets: list[tuple[bool, str]] = []
    opening, end = None, len(answer.rstrip())
    for tag in _TAG.finditer(answer):
        if _is_mention(answer, tag):
            continue
        is_last_word = tag.end() == end and _edges(answer, tag) == 2
        if tag[1] or (opening and is_last_word and is_finished):  # The slash may be missing.
            if opening and not _is_inside_sheet(answer, opening, tag):
                sheets.append((_opens_sheet(answer, opening), answer[opening.end() : tag.start()]))
                opening = None
        elif opening is None or _edges(answer, tag) >= _edges(answer, opening):
            opening = tag
    filled = [sheet for sheet in sheets if not _JOINS_TAGS.fullmatch(sheet[1])]
    # After a whole sheet, only a tag with a line to itself opens another.
    if opening and (_edges(answer, opening) == 2 if filled else _opens_sheet(answer, opening)):
        if not is_finished:
            return ""
        if unclosed := _without_outer_fence(answer[opening.end() :].strip()):
            filled.append((True, unclosed))
    plain = [text.strip() for is_plain, text in filled if is_plain]
    texts = plain or [text.strip() for _, text in filled]
    new = [text for text in texts if text != old] or texts
    return new[-1] if new else ""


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
