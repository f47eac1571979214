"""What a plan says about memories across tasks."""

import math
from collections.abc import Iterator

from vrl_core.runtime.run.prepared import Prepared
from vrl_core.tools.plan.worst_case import ASSUMED_CALLS, ASSUMED_RECALL_TOKENS
from vrl_core.tools.report.render.phrases import counted


def learning_notes(prepared: Prepared) -> Iterator[str]:
    study, window = prepared.study, prepared.study.keys.learning.window
    learners = {label: each for label, each in study.conditions.items() if each.learns}
    if not learners:
        return
    streams = counted(study.keys.repeats, "stream")
    for label, table in prepared.record.environments.items():
        cases = (table.training or table).cases
        windows = f"{counted(math.ceil(cases / window), 'window')} of {window:,}"
        if table.training:
            taught = f"{counted(cases, 'training case')}, in {windows}"
            yield f"{label}: in each of {streams}, a memory learns on {taught}, and is then frozen."
        elif cases <= window:
            yield f"{label}: its cases fill one window, so nothing is ever learnt. Lower `window`."
        else:
            yield f"{label}: a memory plays {streams}, each as {windows}, one after another."
    if study.keys.repeats == 1:
        yield "One stream gives no verdict on a memory. Raise `repeats`."
    for label, condition in learners.items():
        if condition.memory and condition.memory.plugin.cls.calls_per_case is None:
            yield f"{label}: its memory is assumed to make at most {ASSUMED_CALLS} calls a case."
    yield (
        f"The worst case assumes that a memory recalls at most {ASSUMED_RECALL_TOKENS:,} tokens. A "
        "pilot sees a stream's young memory, so it forecasts too little for one that keeps growing."
    )
