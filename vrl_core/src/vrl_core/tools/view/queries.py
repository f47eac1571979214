"""Finds the setting, the pair or the trial that a request names."""

import re

import attrs

from vrl_core.contract.errors import suggest
from vrl_core.runtime.store import browsing
from vrl_core.runtime.store.reader import Run
from vrl_core.runtime.store.records import Pair, StudyRecord, TrialRecord


class Unavailable(Exception):
    """The run has no such thing. The page shows the message."""


def acting_models(study: StudyRecord) -> list[str]:
    """Return the labels of the models that act, leaving out those that only write memories."""
    return [label for label, model in study.models.items() if not model.writer_only]


def _whole_number(name: str, text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,15}", text):
        raise Unavailable(f"The {name} in the address is not a whole number: {text!r}.")
    return int(text)


@attrs.frozen
class Query:
    """The parameters of a request. Each method raises `Unavailable` if one is missing or wrong."""

    values: dict[str, list[str]]

    def text(self, name: str) -> str:
        if name not in self.values:
            raise Unavailable(f"The address lacks its {name}.")
        return self.values[name][0]

    def number(self, name: str) -> int:
        return _whole_number(name, self.text(name))

    def setting(self, run: Run) -> tuple[str, str]:
        known = {"environment": list(run.study.environments), "model": acting_models(run.study)}
        for name, labels in known.items():
            if (label := self.text(name)) not in labels:
                raise Unavailable(f"This run has no {name} {label!r}. {suggest(label, labels)}")
        return self.text("environment"), self.text("model")

    def pair(self, run: Run) -> Pair:
        case, repeat = self.text("case"), self.number("repeat")
        if pair := browsing.find_pair(run, *self.setting(run), case, repeat):
            return pair
        which = f" with a repeat {repeat}" if repeat != 1 else ""
        raise Unavailable(f"This setting has no case {case!r}{which}.")

    def trial(self, run: Run) -> TrialRecord:
        if record := run.trial(self.pair(run).id, self.text("arm"), self.number("trial")):
            return record
        raise Unavailable(f"There is no finished trial {self.number('trial')} here.")
