"""Checks what a study says that it will claim, and how it will stop."""

from collections.abc import Collection, Sequence

from vrl_core.contract.errors import ConfigError, suggest
from vrl_core.inference.claims import Claims
from vrl_core.runtime.plugins.options import at
from vrl_core.runtime.study.study import Study

SMALLEST_EFFECT = 0.001


def check_primary(
    primary: Sequence[str] | None, conditions: Collection[str], baseline: str
) -> None:
    for label in primary or ():
        if label not in conditions:
            raise ConfigError(f"there is no condition {label!r}. {suggest(label, conditions)}")
        if label == baseline:
            raise ConfigError(f"{label} is the baseline. Name a condition to compare with it.")


def primary_of(study: Study) -> tuple[str, ...] | None:
    """Return the labels of the primary conditions. A swept table stands for all its copies."""
    if not study.keys.report.primary:
        return None
    labels = []
    for name in study.keys.report.primary:
        copies = [k for k, each in study.conditions.items() if each.sweep and each.sweep.of == name]
        labels += [label for label in copies if label != study.baseline] or [name]
    return tuple(dict.fromkeys(labels))


def check_effect(effect: float) -> None:
    if not SMALLEST_EFFECT <= effect < 0.9:
        raise ConfigError(
            f"{effect:g} is not a gain in success rate between {SMALLEST_EFFECT} and 0.9. Write "
            "0.08 for 8 points."
        )


def check_claims(study: Study) -> None:
    keys = study.keys
    with at("report"), at("primary"):
        if keys.report.primary == []:
            raise ConfigError("it is empty. Name a condition, or remove the key to claim them all.")
        check_primary(primary_of(study), study.conditions, study.baseline)
    if keys.stopping is None:
        return
    with at("stopping"):
        with at("effect"):
            check_effect(keys.stopping.effect)
        if len(study.conditions) < 2:
            raise ConfigError("there is no comparison to stop. Add a second condition.")
        if keys.report.interval == "bootstrap":
            raise ConfigError(
                "the bootstrap is too narrow at the first looks. Remove `interval` from [report]."
            )
        acting = [study.models[label].keys.group for label in study.acting_models]
        if any(acting) or any(each.keys.group for each in study.environments.values()):
            raise ConfigError(
                "with a `group` the training seed is the unit, and more cases do not "
                "settle that. Remove [stopping]."
            )


def check_stoppable(claims: Claims, followers: Collection[str]) -> None:
    """Refuse a stopping rule unless each condition has one comparison across all settings.

    `followers` need none, since they stop with the methods whose spend they match.
    """
    for label, widest in claims.widest.items():
        if len(widest) > 1 and label not in followers:
            raise ConfigError(
                f"stopping: {label} has another budget than the baseline, so it has no verdict "
                "across settings to stop on. Give each setting a study of its own, or remove "
                "[stopping]."
            )
