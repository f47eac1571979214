"""Checks what a study says about its memories across tasks."""

from vrl_core.contract.errors import ConfigError
from vrl_core.runtime.plugins.options import at
from vrl_core.runtime.study.study import Condition, Study

STREAMS = 5
"""The default of `repeats` in a study that has a memory."""
EMBEDDER = "learning.embedder"
DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


def check_learning(study: Study) -> None:
    """Refuse what cannot be done soundly, and what would be ignored."""
    for condition in study.conditions.values():
        with at(f"conditions.{condition.label}"):
            _check_condition(study, condition)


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
