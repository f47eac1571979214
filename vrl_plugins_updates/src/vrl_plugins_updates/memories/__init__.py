"""Memories that last from task to task. docs/memories.md says where each departs from its paper.

Each recalls its usual heading even while it is empty, so that `blank = true` has the same prompts.
"""

from vrl_core import CrossTaskMemory
from vrl_plugins_updates.memories.ace import ACE
from vrl_plugins_updates.memories.awm import Workflows
from vrl_plugins_updates.memories.dc_cu import CumulativeCheatsheet
from vrl_plugins_updates.memories.dc_rs import RetrievedCheatsheet
from vrl_plugins_updates.memories.expel import ExpeL
from vrl_plugins_updates.memories.nearest import Nearest
from vrl_plugins_updates.memories.reasoning_bank import ReasoningBank
from vrl_plugins_updates.memories.recent import Recent

MEMORIES: dict[str, type[CrossTaskMemory]] = {
    "recent": Recent,
    "nearest": Nearest,
    "expel": ExpeL,
    "reasoning-bank": ReasoningBank,
    "awm": Workflows,
    "ace": ACE,
    "dc-cu": CumulativeCheatsheet,
    "dc-rs": RetrievedCheatsheet,
}
