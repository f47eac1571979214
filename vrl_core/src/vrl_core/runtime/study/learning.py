"""Checks what a study says about its memories across tasks."""

from collections.abc import Sequence

from vrl_core.contract.errors import ConfigError
from vrl_core.contract.memories import CrossTaskMemory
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
    is_trained = any(table.training for table in study.environments.values())
    if study.keys.learning.training_trials and not is_trained:
        raise ConfigError(
            "learning: training_trials: no environment has `train`, so there are no training "
            "cases. Add train = { ... } to an environment, or remove the key."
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
    _require_methods(condition.memory.plugin.cls, condition.learns)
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


def _require_methods(cls: type[CrossTaskMemory], learns: bool) -> None:
    """Refuse a memory that lacks a method, since a misspelt one would silently do nothing."""
    if cls.recall is CrossTaskMemory.recall:
        raise ConfigError(
            f"memory: {cls.__name__} has no recall(self, task, ctx), so no case would be guided."
        )
    if learns and cls.remember is CrossTaskMemory.remember:
        raise ConfigError(
            f"memory: {cls.__name__} has no remember(self, experiences, ctx), so it would learn "
            "nothing. If that is meant, add blank = true to the condition."
        )


def require_second_window(study: Study, table: EnvironmentConfig, scored: Sequence[Case]) -> None:
    """Refuse a stream of one window, whose verdict would be on an empty memory."""
    window = study.keys.learning.window
    learns = any(condition.learns for condition in study.conditions.values())
    if learns and not table.training and len(scored) <= window:
        raise ConfigError(
            f"its cases ({len(scored)}) all fit in one window of {window}, so a memory would never "
            "be taught. Give it more cases, or set a lower `window` under [learning]."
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
