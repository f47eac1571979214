"""Checks environments that are grouped as training seeds, such as the checkpoints of a policy."""

from collections.abc import Mapping, Sequence

from vrl_core.contract.errors import ConfigError
from vrl_core.contract.records import Case
from vrl_core.runtime.study.study import EnvironmentConfig, Study


def check_seed_groups(study: Study, cases: Mapping[str, Sequence[Case]]) -> None:
    firsts: dict[str, EnvironmentConfig] = {}
    for label, environment in study.environments.items():
        if not (group := environment.keys.group):
            continue
        if any(model.keys.group for model in study.models.values()):
            raise ConfigError(
                f"environments.{label}: group: a model has one too, and only one kind of training "
                "seed can be the unit. Remove either."
            )
        first = firsts.setdefault(group, environment)
        if set(cases[label]) != set(cases[first.label]) or environment.budget != first.budget:
            raise ConfigError(
                f"environments.{label}: group: its cases or its budget differ from those of "
                f"{first.label}. Give the training seeds of one recipe the same."
            )
