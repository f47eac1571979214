"""Rewrites the other ways of marking an action, tags and JSON, as the label `Action:`."""

import itertools
import json
import re

from vrl_core.builtin.replies.syntax import Syntax
from vrl_core.contract.tags import Tag, closers, find_tags, is_in_sentence
from vrl_core.contract.thinking import split_thinking

_ACTION_TAGS = {"action", "actions", "act", "next_action", "command", "execute", "code"}
_WRAPPER_TAGS = {"answer", "final_answer", "final", "response", "reply", "output", "solution"}
_KNOWN_TAGS = {*_ACTION_TAGS, *_WRAPPER_TAGS, "observation"}
_ENDS_IN_LABEL = re.compile(r"action\W{0,3}:[\s*`]*\Z", re.IGNORECASE)
_LABEL_OR_TAG = re.compile(rf"```|action\W{{0,3}}:|<(?:{'|'.join(_ACTION_TAGS)})>", re.IGNORECASE)
_OBJECT = re.compile(r"^[ \t]*(?P<label>Action:\s*)?(?=\{\s*\")", re.MULTILINE)
_REMARK_KEY = re.compile(r"thought|think|reason|explan|rationale|plan|analysis")
_MOST_OBJECTS = 50


def with_plain_labels(text: str, syntax: Syntax) -> str:
    """Return a reply without its thinking, and with each marked action under `Action:`."""
    tags = find_tags(text)
    own_tags = {tag.name for tag in tags if tag.starts_line and _is_action(tag, text, syntax)}
    text = split_thinking(text, _KNOWN_TAGS | own_tags)[0]
    if syntax.is_verbatim:
        # After a label, tags are part of the action.
        first_mark = _LABEL_OR_TAG.search(text)
        is_tagged = first_mark is not None and first_mark[0].startswith("<")
        return _tags_as_labels(text, syntax, own_tags) if is_tagged else text
    if tags:
        text = _tags_as_labels(text, syntax, own_tags)
    return _objects_as_labels(text, syntax) if "{" in text else text


def fenced(text: str) -> str:
    """Put text in a code fence that is longer than any inside it."""
    longest = max(map(len, re.findall(r"`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}\n{text}\n{fence}"


def _is_action(tag: Tag, text: str, syntax: Syntax) -> bool:
    """Return whether the environment's own actions are written in this tag."""
    if syntax.is_free_text:
        return False
    line = text[tag.start : tag.start + 1000].partition("\n")[0]
    return any(action.startswith(tag.text) for action in syntax.read(line))


def _tags_as_labels(text: str, syntax: Syntax, own_tags: set[str]) -> str:
    """Turn action tags into labels, unwrap answer tags, and drop asides such as `<draft>`.

    `own_tags` are those in which the environment's own actions are written, and they stay.
    """
    tags = [tag for tag in find_tags(text) if not tag.in_string and tag.name not in own_tags]
    closer_of = closers(tags)
    paired = set(closer_of.values())
    pieces, position = [], 0
    for tag in tags:
        if tag.start < position:
            continue
        closer = closer_of.get(tag)
        end = closer.end if closer else tag.end
        body = text[tag.end : closer.start] if closer else ""
        if tag.name in _WRAPPER_TAGS and (tag.closes or closer):
            replacement, end = "\n", tag.end  # What it wraps stays, and is read in its turn.
        elif tag.closes or not (closer or tag.starts_line):
            if tag in paired or not _is_stray(tag):
                continue
            replacement = ""
        elif tag.name == "code" and not tag.starts_line:
            replacement = f"`{body}`"
        elif tag.name in _ACTION_TAGS:
            replacement = _labelled(body, syntax) if closer else "Action:"
        elif tag.name == "observation":
            replacement = f"\nObservation: {body}"
        elif closer and _is_aside(tag, closer, text):
            replacement = ""
        else:
            continue
        pieces += [text[position : tag.start], replacement]
        position = end
    return "".join([*pieces, text[position:]])


def _labelled(action: str, syntax: Syntax) -> str:
    """Return an action under `Action:`, in a code fence if it has to stay as it was written."""
    if syntax.is_verbatim and not action.lstrip().startswith("```"):
        return "\nAction:\n" + fenced(action.strip("\r\n")) + "\n"
    return f"\nAction: {action}\n"


def _is_stray(tag: Tag) -> bool:
    """Return whether a tag with no partner is some tokenizer's mark for the end of the text."""
    return tag.ends_line and tag.text[0] == "<" and (tag.closes or tag.text[1:4].isupper())


def _is_aside(tag: Tag, closer: Tag, text: str) -> bool:
    """Return whether an element of an unknown name stands apart from the reply, as a draft does."""
    if tag.in_fence or _ENDS_IN_LABEL.search(text, max(0, tag.start - 40), tag.start):
        return False
    body = text[tag.end : closer.start]
    if "\n" in body or "Action:" in body:
        return True
    return tag.starts_line and not is_in_sentence(closer, text)


def _objects_as_labels(text: str, syntax: Syntax) -> str:
    """Rewrite each JSON object such as {"action": "look"} that opens a line as `Action: look`."""
    pieces, position = [], 0
    for start in itertools.islice(_OBJECT.finditer(text), _MOST_OBJECTS):
        if start.start() < position or (start["label"] and syntax.is_free_text):
            continue
        try:
            fields, end = json.JSONDecoder().raw_decode(text, start.end())
        except (ValueError, RecursionError):
            continue
        if not syntax.is_free_text and syntax.read(json.dumps(fields)):
            continue  # The environment's own actions are JSON.
        opens_reply = not text[: start.start()].strip().strip("`").removeprefix("json")
        if labelled := _fields_as_labels(fields, with_thought=opens_reply):
            pieces += [text[position : start.start()], labelled]
            position = end
    return "".join([*pieces, text[position:]])


def _fields_as_labels(fields: dict[str, object], *, with_thought: bool) -> str | None:
    """Return an object as labelled lines, or None unless it holds just an action and remarks."""
    fields = {key.lower(): value for key, value in fields.items()}
    keys = [key for key in fields if not _REMARK_KEY.search(key)]
    if len(keys) != 1 or keys[0] not in _ACTION_TAGS:
        return None
    value = fields[keys[0]]
    actions = value if isinstance(value, list) else [value]
    if not all(isinstance(action, str) for action in actions):
        return None
    labelled = "Action: " + "\n".join(map(str, actions))
    if with_thought and (thought := " ".join(str(fields.get("thought") or "").split())):
        return f"Thought: {thought}\n{labelled}"
    return labelled
