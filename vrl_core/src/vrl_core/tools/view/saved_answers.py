"""The server's answers, written ahead as scripts: a page in a folder may load nothing else.

`page/folder.js` reads them.
"""

import json
from collections.abc import Hashable, Mapping
from pathlib import Path

from vrl_core.contract.calls import Message
from vrl_core.tools.view.anonymous import Anonymiser
from vrl_core.tools.view.trials import describe_message

Parameters = Mapping[str, str | int]


class AnswerFile:
    """Each distinct value is stored once, since a conversation repeats its past in every call."""

    def __init__(self, anonymiser: Anonymiser) -> None:
        self._anonymiser = anonymiser
        self._values: list[object] = []
        self._places: dict[Hashable, int] = {}
        self._messages: dict[Message, int] = {}
        self._answers: list[int] = []

    def add(self, name: str, parameters: Parameters, answer: object) -> None:
        self._answers.append(self._place([name, parameters, answer], ""))

    def write(self, path: Path) -> None:
        packed = json.dumps([*self._values, self._answers], separators=(",", ":"))
        path.write_text(f"document.currentScript.packed = {packed};\n", encoding="ascii")

    def _place(self, value: object, field: str) -> int:
        """Store a value, and return its place. Lists and tables hold the places of their items."""
        if isinstance(value, Message):
            return self._place_message(value)
        key: Hashable
        if isinstance(value, str):
            key = value = self._anonymiser.field(field, value)
        elif isinstance(value, dict):
            value = {name: self._place(item, name) for name, item in value.items()}
            key = (dict, *value.items())
        elif isinstance(value, list | tuple):
            value = [self._place(item, field) for item in value]
            key = (list, *value)
        else:
            key = (type(value), value)
        place = self._places.setdefault(key, len(self._values))
        if place == len(self._values):
            self._values.append(value)
        return place

    def _place_message(self, message: Message) -> int:
        if message not in self._messages:
            self._messages[message] = self._place(describe_message(message), "")
        return self._messages[message]
