"""Describes what each memory is taught, which a resume has to find unchanged."""

from collections.abc import Mapping, Sequence

import attrs

from vrl_core.contract.specs import Environment
from vrl_core.runtime.plugins.digests import short_digest
from vrl_core.runtime.resume.description import environment_record, plugin_record
from vrl_core.runtime.store.records import MemoryRecord, StudyRecord
from vrl_core.runtime.study.keys import Learning
from vrl_core.runtime.study.manifest import Entry
from vrl_core.runtime.study.study import Condition, Study, training_label


def with_memories(
    record: StudyRecord,
    study: Study,
    environments: Mapping[str, Environment],
    entries: Sequence[Entry],
) -> StudyRecord:
    """Add the training environments and the memories. `entries` include the training pairs."""
    if not study.has_memory:
        return record
    orders: dict[str, list[str]] = {label: [] for label in environments}
    for entry in entries:
        if entry.repeat == 1 and entry.model == study.acting_models[0]:
            orders[entry.environment].append(entry.case.id)

    tables, taught_on = dict(record.environments), {}
    for label, table in study.environments.items():
        name = training_label(label)
        if table.training and name in environments:
            training = environment_record(table.training, environments[name], len(orders[name]))
            tables[label] = attrs.evolve(tables[label], training=training)
            digest = short_digest([orders[name], training.plugin.options, training.provenance])
            taught_on[label] = f"{training.cases} training cases ({digest})"
        else:
            digest = short_digest(orders[label])
            taught_on[label] = f"a stream of {len(orders[label])} cases ({digest})"

    conditions = dict(record.conditions)
    for label, condition in study.conditions.items():
        if condition.memory:
            memory = _memory_record(condition, study.keys.learning, taught_on)
            conditions[label] = attrs.evolve(conditions[label], memory=memory)
        elif condition.keys.match and study.conditions[condition.keys.match].learns:
            shared_over = {name: table.cases for name, table in tables.items()}
            conditions[label] = attrs.evolve(conditions[label], learning_shared_over=shared_over)
    return attrs.evolve(record, environments=tables, conditions=conditions)


def _memory_record(
    condition: Condition, learning: Learning, taught_on: dict[str, str]
) -> MemoryRecord:
    assert condition.memory
    has_judge = learning.feedback == "judge"
    return MemoryRecord(
        plugin=plugin_record(condition.memory),
        blank=condition.keys.blank,
        window=learning.window,
        feedback=learning.feedback,
        judge=short_digest(learning.judge_prompt.text) if has_judge else None,
        training_trials=learning.training_trials,
        taught_on=taught_on,
    )
