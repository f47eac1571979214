"""Checks what a study says about its memories across tasks."""

from collections.abc import Sequence

from vrl_core.contract.errors import ConfigError
from vrl_core.contract.records import Case
from vrl_core.runtime.plugins.options import at
from vrl_core.runtime.study.study import Condition, EnvironmentConfig, Study

STREAMS = 5
"""The default of `repeats` in a study that has a memory."""
EMBEDDER = "learning.embedder"
DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


def check_learning(study: Study) -> None:
    """Refuse what cannot be done soundly, and what would be ignored."""
    for condition in study.conditions.values():
        with at(f"conditions.{condition.label}"):
            _check_condition(study, condition)
    if study.keys.stopping and study.has_memory:
        raise ConfigError(
            "stopping: the cases of a stream are not independent, and a stream that is cut short "
            "tests a younger memory. Remove [stopping], and add streams with `repeats` if need be."
        )
    if study.keys.report.interval == "bootstrap" and study.has_memory:
        raise ConfigError(
            "report: interval: the bootstrap is far too narrow on a few streams. Remove the key."
        )


def _check_condition(study: Study, condition: Condition) -> None:
    learning = study.keys.learning
    if condition.memory is None:
        if condition.keys.blank:
            raise ConfigError('blank: there is no memory to leave blank. Add memory = "...".')
        return
    if condition.keys.match:
        raise ConfigError(
            "match: what a memory learns would then depend on another condition's spending. Put "
            "`match` on a condition with no memory."
        )
    if not condition.learns or learning.feedback == "success":
        return
    for key, trials in (
        ("trials", condition.trials),
        ("training_trials", learning.training_trials),
    ):
        if trials and trials > 1:
            raise ConfigError(
                f'under feedback = "{learning.feedback}" a memory must not learn the true outcome, '
                f"and a second trial would tell it that the first had failed. Set {key} = 1."
            )


def require_apart(
    table: EnvironmentConfig, scored: Sequence[Case], training: Sequence[Case]
) -> None:
    """Refuse a training case that is surely a scored case too.

    Where cases have nothing but an id and the options differ, the run compares their starts.
    """
    assert table.training
    same_options = table.environment.arguments == table.training.environment.arguments

    def identity(case: Case) -> object:
        if case.state:
            return case.task, case.state, case.seed
        return (case.id, case.task) if case.task or same_options else None

    identities = set(map(identity, scored)) - {None}
    for case in training:
        if identity(case) in identities:
            raise ConfigError(overlap_refusal(case.id))


def overlap_refusal(case: str) -> str:
    return (
        f"the training case {case!r} is a scored case too, so a memory would be tested on what it "
        "was taught. Give `train` and its table different `cases`, or different data."
    )
