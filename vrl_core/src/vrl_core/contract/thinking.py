"""Takes a model's thinking and its tokenizer's control tokens out of a reply."""

import re
from collections.abc import Collection

from vrl_core.contract.tags import Tag, closers, find_tags, is_in_sentence, may_hold_tags

_THINKING_NAME = re.compile(r"think|thought|reasoning|scratch_?pad|monologue|^inner$|^channel$")
_TURN_NAME = re.compile(r"(?:\w+_)?(?:|s|im|inst|turn|text|sentence|header_id|eo[smt]|bos|pad)")
_PLAIN_TOKEN = re.compile(
    r"\[(?:/?INST|EO[ST])\]|</?(?:\w+:)?(?:eo[smt]|bos|pad|endoftext)(?:_\w+)?>"
    r"|<(?:start|end)[_▁]of[_▁](?:turn|text|sentence)>|<(?:extra_id|SPECIAL)_\d+>"
)
_ROLE = re.compile(r"\s*(?:assistant|model)[ \t]*(?:\n|\Z)")
_INVENTED_OBSERVATION = re.compile(r"^Observation(?: \d+)?:", re.MULTILINE)

# Thinking that has no pair of tags: a word that such a reply always holds, what opens the thinking,
# and what opens the answer. The first three are gpt-oss's channels, with their tokens and without.
_PREAMBLES = [
    (word, re.compile(opening, re.DOTALL), re.compile(answer))
    for word, opening, answer in [
        (
            "<|channel|>",
            r"[^`\"]{0,40}?<\|channel\|>(?!final)\w*(?:<\|message\|>)?"
            r"|(?=.*(?<![`\"'])<\|channel\|>final.{0,40}<\|message\|>)",
            r"<\|channel\|>final.{0,40}?<\|message\|>",
        ),
        (
            "analysis",
            r"(?:assistant)?analysis(?=\s*[A-Z]|.*assistant ?final)",
            r"assistant ?final",
        ),
        ("assistantfinal", r"(?=.*\Sassistantfinal)", r"assistant ?final"),
        ("```", r"```(?:think|thought|reasoning)\w*[ \t]*\r?\n", r"\n```[ \t]*\r?\n"),
        ("<!--", r"<!--", r"-->"),
        ("Thinking...", r"Thinking\.\.\.\r?\n(?=.*done thinking\.)", r"\.\.\.done thinking\."),
        (
            "thought process",
            r"Here is my thought process:(?=.*Here is my response:)",
            r"Here is my response:",
        ),
    ]
]


def split_thinking(text: str, expected: Collection[str] | None = None) -> tuple[str, str]:
    """Return a reply's answer, without control tokens, and the thinking that came inline with it.

    Tags in quotes or in a code fence are text, and stay. A caller who knows what it asked for
    gives the names of the tags that an answer may have as `expected`. Any other element that
    comes before the answer is then thinking too, whatever it is called.
    """
    answer, preamble = _split_preamble(text)
    if not may_hold_tags(answer):
        return answer, preamble.strip()
    answer, opened_by_template = _split_at_lone_closer(answer, expected)
    answer, blocks = _split_blocks(answer)
    answer = _without_control_tokens(answer)
    unasked = ""
    if expected is not None:
        answer, unasked = _split_unasked(answer, expected)
    parts = [part.strip() for part in (preamble, opened_by_template, *blocks, unasked)]
    return answer, "\n\n".join(filter(None, parts))


def _is_thinking(tag: Tag) -> bool:
    return _THINKING_NAME.search(tag.name) is not None and tag.text != "<|channel|>"


def _split_preamble(text: str) -> tuple[str, str]:
    """Split off thinking that is marked by something other than a pair of tags."""
    stripped = text.lstrip()
    for word, opening, answer_mark in _PREAMBLES:
        if word in stripped and (opened := opening.match(stripped)):
            mark = answer_mark.search(stripped, opened.end())
            if not mark:
                return "", stripped[opened.end() :]
            thinking = stripped[opened.end() : mark.start()].partition("<|end|>")[0]
            return stripped[mark.end() :].lstrip(), thinking
    return text, ""


def _split_at_lone_closer(text: str, expected: Collection[str] | None) -> tuple[str, str]:
    """Split at a closing tag with no opening one, which ends thinking that the template began."""
    lone = _lone_closers(text, expected)
    if not lone:
        return text, ""
    # After a repeated tag the answer is the last part, unless the model has run on to a next turn.
    ends = [tag.start for tag in lone[1:]] + [len(text)]
    parts = [(tag, text[tag.end : end]) for tag, end in zip(lone, ends, strict=True)]
    parts = [(tag, part) for tag, part in parts if part.strip()] or parts
    run_on = [(tag, part) for tag, part in parts if _INVENTED_OBSERVATION.search(part)]
    tag, answer = run_on[0] if run_on else parts[-1]
    return answer.lstrip(), text[: tag.start]


def _lone_closers(text: str, expected: Collection[str] | None) -> list[Tag]:
    """Return the closing tags that have no opening tag, and that may mark the end of thinking."""
    tags = find_tags(text)
    closer_of = closers(tags)
    paired = set(closer_of.values())
    lone = []
    answer_ends = 0
    for tag in tags:
        if expected and tag.name in expected and tag in closer_of and tag.starts_line:
            answer_ends = closer_of[tag].start
        if not tag.closes or tag in paired or tag.in_string:
            continue
        stands_alone = tag.starts_line and tag.ends_line
        if _is_thinking(tag):
            if stands_alone or not tag.in_fence:
                lone.append(tag)
        elif expected is not None and tag.name not in expected and not _ends_turn(tag):
            is_before_answer = bool(text[tag.end : tag.end + 200].strip())
            if stands_alone and is_before_answer and not tag.in_fence and tag.start > answer_ends:
                lone.append(tag)
    return lone


def _split_blocks(text: str) -> tuple[str, list[str]]:
    """Take out each element of thinking. One that is never closed runs to the end."""
    tags = [tag for tag in find_tags(text) if _is_thinking(tag)]
    closer_of = closers(tags)
    kept, blocks, position = [], [], 0
    for tag in tags:
        if tag.closes or tag.is_quoted or tag.start < position:
            continue
        closer = closer_of.get(tag)
        if not closer and not _opens_by_itself(tag, text):
            continue
        kept.append(text[position : tag.start])
        blocks.append(text[tag.end : closer.start if closer else None])
        position = closer.end if closer else len(text)
    if not blocks:
        return text, []
    return "\n".join([*kept, text[position:]]).strip(), blocks


def _opens_by_itself(tag: Tag, text: str) -> bool:
    """Tell the start of unfinished thinking from a heading `[Reasoning]` or "a <think> tag"."""
    if tag.text.startswith("["):
        return tag.starts_line and tag.text.isupper()
    return tag.starts_line or not text.startswith(" ", tag.end)


def _ends_turn(tag: Tag) -> bool:
    return _TURN_NAME.fullmatch(tag.name) is not None


def _without_control_tokens(text: str) -> str:
    """Drop tokens that wrap part of the answer, and stop at any other: the rest is a new turn."""
    tags = [tag for tag in find_tags(text) if not tag.is_quoted]
    pairs = closers(tags)
    paired = {*pairs, *pairs.values()}
    kept: list[str] = []
    position, has_begun = 0, False
    for tag in tags:
        if not _is_control_token(tag, tag in paired):
            continue
        before, position = text[position : tag.start], tag.end
        if has_begun or not _ROLE.fullmatch(before):
            kept.append(before)
            has_begun = has_begun or bool(before.strip())
        wraps = not _ends_turn(tag) and (tag in paired or "begin" in tag.text.lower())
        if has_begun and not wraps:
            return "".join(kept).strip()
        if not has_begun and (role := _ROLE.match(text, position)):
            position = role.end()
    return "".join([*kept, text[position:]]).strip() if position else text


def _is_control_token(tag: Tag, is_paired: bool) -> bool:
    if tag.has_bars:
        return True
    # In the middle of a text, <s> and </s> are HTML's strikethrough.
    if tag.text == "<s>":
        return not is_paired or tag.start == 0
    if tag.text == "</s>":
        return not is_paired or tag.ends_line
    return _PLAIN_TOKEN.fullmatch(tag.text) is not None


def _split_unasked(text: str, expected: Collection[str]) -> tuple[str, str]:
    """Take out the elements that a reply opens with, unless they are all that it holds."""
    tags = find_tags(text)
    closer_of = closers(tags)
    position = 0
    for tag in tags:
        if tag.start < position:
            continue
        if tag.closes or tag.name in expected or text[position : tag.start].strip():
            break
        if tag not in closer_of:
            is_html = "=" in tag.text  # such as `<input id="a">`, which is never closed
            if tag.text.startswith("[") or is_html or is_in_sentence(tag, text):
                break
            return "", text
        if is_in_sentence(closer_of[tag], text):
            break
        position = closer_of[tag].end
    if position and text[position:].strip():
        return text[position:].lstrip(), text[:position]
    return text, ""
