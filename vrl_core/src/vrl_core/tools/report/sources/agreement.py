"""Refuses to join runs that mean different things by the same label."""

import itertools
import json
from collections.abc import Iterator, Sequence

import attrs

from vrl_core.contract.errors import ConfigError
from vrl_core.runtime.plugins.fingerprints import EMPTY_FOLDER
from vrl_core.runtime.resume.changes import SHOWN, Facts, facts_by_table
from vrl_core.runtime.store.records import ConditionRecord
from vrl_core.tools.report.sources.design_cell import without_locations
from vrl_core.tools.report.sources.source import Source

_CODE = "the code of its own plugin"


def check_agreement(sources: Sequence[Source]) -> None:
    for one, other in itertools.combinations(sources, 2):
        lines = [*_in_config(one, other), *_in_cases(one, other), *_in_seed(one, other)]
        if not lines:
            continue
        cure = "Report on them apart, or give what differs another label in one of the studies."
        if any(_CODE in line for line in lines):
            cure += " If the code still does the same, `vrl run` on the older run checks that."
        listed = "".join(f"\n  {line}" for line in lines[:SHOWN])
        raise ConfigError(f"{one.name} and {other.name} cannot be in one report:{listed}\n{cure}")


def shared_settings_with_common_cases(one: Source, other: Source) -> list[tuple[str, str]]:
    cases = {(pair.environment, pair.model, pair.case) for pair in one.pairs}
    common = (p for p in other.pairs if (p.environment, p.model, p.case) in cases)
    return list(dict.fromkeys((pair.environment, pair.model) for pair in common))


def _in_config(one: Source, other: Source) -> Iterator[str]:
    if one.foreign or other.foreign:
        return
    ours, theirs = _facts(one), _facts(other)
    for table in (table for table in ours if table in theirs):
        own, their = ours[table], theirs[table]
        # The name of a first trial only follows from the Actor and the budget.
        for key in (key for key in own if key in their and not key.startswith("first trial")):
            if _differ(own[key], their[key]):
                yield f"{table}: {_difference(key, own[key], their[key])}"


def _differ(one: object, other: object) -> bool:
    """A folder that was empty is a plugin's output. A table knows locations by digest alone."""
    if EMPTY_FOLDER in (one, other):
        return False
    return bool(without_locations(one) != without_locations(other))


def _difference(key: str, one: object, other: object) -> str:
    first, second = (json.dumps(value, ensure_ascii=False)[:200] for value in (one, other))
    return f"{key} is {first} in the first, and {second} in the second"


def _facts(source: Source) -> dict[str, Facts]:
    study = source.study
    conditions = dict(study.conditions)
    for label, condition in study.conditions.items():
        if condition.memory:  # Its own record has the order of the cases too, which the seed sets.
            memory = attrs.evolve(condition.memory, taught_on=dict(source.taught_on))
            conditions[label] = attrs.evolve(condition, memory=memory)
    facts = facts_by_table(attrs.evolve(study, conditions=conditions))
    del facts["study"]["seed"]
    if len(conditions) > 1:
        rule = study.stopping
        facts["stopping"] = {"the rule": rule and {"effect": rule.effect, "every": rule.every}}
    for label, environment in study.environments.items():
        own = facts[f"environments.{label}"]
        own["group"] = environment.group
        own |= {f"its {name}": served for name, served in source.services.get(label, {}).items()}
        if any(condition.learns for condition in study.conditions.values()):
            own["having training cases"] = environment.training is not None
    for label, model in study.models.items():
        if not model.writer_only:
            facts[f"models.{label}"]["group"] = model.group
    for label, condition in study.conditions.items():
        own = facts[f"conditions.{label}"]
        own["extra_budget"] = condition.extra_budget
        if code := _own_code(source, label, condition):
            own[_CODE] = code
    return facts


def _own_code(source: Source, label: str, condition: ConditionRecord) -> list[str]:
    """Return the digests of a method that is a file of the user's, and so has no version."""
    arms = []
    if not (condition.update.package and condition.scheduler.package):
        arms.append(label)
    if condition.memory and not condition.memory.plugin.package:
        arms += condition.first.values()
    if not all(arm in source.code for arm in arms):  # It has played nothing that could differ.
        return []
    return sorted({digest for arm in arms for digest in source.code[arm]})


def _in_cases(one: Source, other: Source) -> Iterator[str]:
    """Yield the first case of each environment that has the same id, but is another task."""
    ours = {(pair.environment, pair.case): pair for pair in one.pairs}
    found: dict[str, str] = {}
    for theirs in other.pairs:
        if not (own := ours.get((theirs.environment, theirs.case))):
            continue
        instances = one.instances.get(own.id), other.instances.get(theirs.id)
        unsaid = (one.foreign and not own.family) or (other.foreign and not theirs.family)
        if (own.family or None) != (theirs.family or None) and not unsaid:
            line = _difference(f"the family of case {own.case}", own.family, theirs.family)
            found.setdefault(own.environment, line)
        elif all(instances) and instances[0] != instances[1]:
            found.setdefault(own.environment, f"case {own.case} has another task, state or seed")
    return (f"environments.{environment}: {line}" for environment, line in found.items())


def _in_seed(one: Source, other: Source) -> Iterator[str]:
    """Under another seed a case is a further repeat, which every condition has to have played."""
    if one.study.seed == other.study.seed:
        return
    same_conditions = one.study.conditions.keys() == other.study.conditions.keys()
    if not same_conditions and shared_settings_with_common_cases(one, other):
        difference = _difference("seed", one.study.seed, other.study.seed)
        yield f"study: {difference}. That makes further repeats, which need the same conditions"
