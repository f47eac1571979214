"""Scores a progress verifier. A positive is an alarm: a verdict that the trial is off course."""

import itertools
import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from statistics import median
from typing import Self

import attrs

from vrl_core.contract.errors import ConfigError
from vrl_core.runtime.store.tallies import Rows
from vrl_core.tools.report.analysis.effort import spend
from vrl_core.tools.report.analysis.outcomes import Setting, share
from vrl_core.tools.report.analysis.sheets import Sheet, whole_number
from vrl_core.tools.report.results.details import Confusion, LabelUse, TrialConfusion, VerifierScore

_TRUTH = {
    **dict.fromkeys(["true", "yes", "y", "1", "1.0", "on course", "on_course"], True),
    **dict.fromkeys(["false", "no", "n", "0", "0.0", "off course", "off_course"], False),
}
_Key = tuple[str | int | None, ...]


@attrs.define
class Labels:
    """A user's table that says whether trials were really on course after some of their steps."""

    sheet: Sheet
    rows: dict[_Key, tuple[bool, int]]
    """Maps (case, step, trial, repeat, condition, environment, model) to a label and its row."""
    used: dict[int, _Key] = attrs.field(factory=dict)
    """Maps a row to the trial that its label was applied to."""

    @classmethod
    def read(cls, path: Path) -> Self:
        optional = ["trial", "repeat", "condition", "environment", "model"]
        sheet = Sheet.read(path, ["case", "on_course", "step"], optional)
        rows: dict[_Key, tuple[bool, int]] = {}
        table = sheet.table
        for row in range(len(table.rows)):
            case, text, step, trial, repeat, *names = (column[row] for column in sheet.columns)
            if (truth := _TRUTH.get(text.lower())) is None:
                raise table.error(row, f"on_course is {text[:40]!r}. Write true or false.")
            numbers = {"step": step, "trial": trial, "repeat": repeat}
            for column, number in numbers.items():
                if (number or column == "step") and whole_number(number) is None:
                    raise table.error(row, f"{column} is {number[:40]!r}. Write a whole number.")
            key: _Key = (
                case,
                *map(whole_number, numbers.values()),
                *(n.casefold() or None for n in names),
            )
            if key in rows:
                earlier = table.place(rows[key][1])
                raise table.error(row, f"it is a duplicate of {earlier}. Remove one.")
            rows[key] = truth, row
        return cls(sheet, rows)

    def find(self, setting: Setting, label: str, pair: int, trial: int, step: int) -> bool | None:
        """Return a verdict's label. An empty cell fits any value, but a row only one trial."""
        names = [(name or "").casefold() for name in (label, setting.environment, setting.model)]
        place = (trial, setting.repeats[pair], *names)
        arm = setting.outcomes[label].start if trial == 1 else label
        played = (setting.environment, setting.model, pair, arm, trial)
        for rest in itertools.product(*((value, None) for value in place)):
            if found := self.rows.get((setting.cases[pair], step, *rest)):
                if self.used.setdefault(found[1], played) != played:
                    raise self.sheet.table.error(
                        found[1],
                        "the label fits more than one trial. Say which, in the columns "
                        f"{', '.join(self.sheet.optional)}.",
                    )
                return found[0]
        return None

    def summary(self) -> LabelUse:
        if not self.used:
            raise ConfigError(
                f"--labels: no row of {self.sheet.table.path} names a case and a step at which a "
                "verifier gave a verdict. `vrl show` has both."
            )
        lines = self.sheet.table.numbers
        unused = [lines[row] for _, row in self.rows.values() if row not in self.used]
        return LabelUse(self.sheet.table.path.name, len(self.rows), unused)


def score_verifier(
    setting: Setting, label: str, trials: Rows, calls: Rows, labels: Labels | None
) -> VerifierScore | None:
    """Without labels, a trial counts as off course throughout if it went on to fail."""
    judged, own = trials[trials["verdicts"].astype(bool)], calls[calls["role"] == "verifier"]
    if not len(judged) and not len(own):
        return None
    checks: list[tuple[bool | None, bool | None]] = []
    whole_trials, first_alarms = [], []
    alarms: Counter[int] = Counter()
    for pair, trial, ending, text in judged[["pair", "trial", "ending", "verdicts"]].tolist():
        verdicts, solved = json.loads(text), ending == "success"
        for step, said in verdicts:
            truth = labels.find(setting, label, pair, trial, step) if labels else solved
            checks.append((said, truth))
        fired = [step for step, said in verdicts if said is False]
        whole_trials.append((not fired, solved))
        alarms.update(fired)
        first_alarms += fired[:1]
    return VerifierScore(
        against="labels" if labels else "outcomes",
        checks=len(checks),
        unusable=sum(said is None for said, _ in checks),
        unlabelled=sum(said is not None and truth is None for said, truth in checks),
        confusion=_confusion(checks),
        by_trial=TrialConfusion(len(whole_trials), _confusion(whole_trials)),
        alarms=alarms.total(),
        alarms_by_step={str(step): alarms[step] for step in sorted(alarms)},
        median_first_alarm=median(first_alarms) if first_alarms else None,
        cost=spend(own),
    )


def _confusion(checks: Iterable[tuple[bool | None, bool | None]]) -> Confusion:
    """Each check is what the verifier said and what was so. In both, True means on course."""
    count = Counter(checks)
    caught, false_alarms = count[False, False], count[False, True]
    missed, quiet = count[True, False], count[True, True]
    return Confusion(
        true_positives=caught,
        false_positives=false_alarms,
        false_negatives=missed,
        true_negatives=quiet,
        false_positive_rate=share(false_alarms, false_alarms + quiet),
        false_negative_rate=share(missed, missed + caught),
    )
