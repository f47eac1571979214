"""Does this memory method beat simply trying again? Plugins import only what is exported here."""

import importlib
from typing import TYPE_CHECKING, Any

from vrl_core.contract.archive import MemoryArchive
from vrl_core.contract.calls import (
    Embeddings,
    Endpoint,
    Message,
    OutputFormat,
    Reply,
    Request,
    Served,
    StopReason,
    Tool,
    ToolCall,
    Usage,
)
from vrl_core.contract.errors import ConfigError, Halt, Outage, suggest
from vrl_core.contract.hooks import hookimpl
from vrl_core.contract.memories import CrossTaskMemory, Experience, MemoryContext, PastTrial
from vrl_core.contract.options import NEUTRAL, PROGRAM, cache_folder, expand_ids
from vrl_core.contract.prompts import Prompt
from vrl_core.contract.records import Case, Download, Example, Outline, Step, StepResult
from vrl_core.contract.retries import Retries
from vrl_core.contract.services import MeteredEpisode, ServiceJournal, ServiceReply
from vrl_core.contract.specs import (
    Actor,
    Archive,
    Context,
    CrossTrialUpdate,
    Environment,
    Episode,
    MeteredModel,
    Model,
    Scheduler,
    Trial,
)
from vrl_core.contract.thinking import split_thinking
from vrl_core.contract.transcripts import Failure, condense

if TYPE_CHECKING:
    from vrl_core.builtin.react import ReAct
    from vrl_core.builtin.replies import Move, read_move
    from vrl_core.runtime.plugins.options import configure
    from vrl_core.runtime.run.run import RunResult, run
    from vrl_core.runtime.standalone import Memory
    from vrl_core.runtime.study.cases import build_environment
    from vrl_core.tables.reading import read_table
    from vrl_core.tables.table import Table
    from vrl_core.tools.export.frames import outcomes
    from vrl_core.tools.report.api import report

_ON_FIRST_USE = {
    "Memory": "runtime.standalone",
    "Move": "builtin.replies",
    "ReAct": "builtin.react",
    "RunResult": "runtime.run.run",
    "Table": "tables.table",
    "build_environment": "runtime.study.cases",
    "configure": "runtime.plugins.options",
    "outcomes": "tools.export.frames",
    "read_table": "tables.reading",
    "read_move": "builtin.replies",
    "report": "tools.report.api",
    "run": "runtime.run.run",
}

__all__ = [
    "NEUTRAL",
    "PROGRAM",
    "Actor",
    "Archive",
    "Case",
    "ConfigError",
    "Context",
    "CrossTaskMemory",
    "CrossTrialUpdate",
    "Download",
    "Embeddings",
    "Endpoint",
    "Environment",
    "Episode",
    "Example",
    "Experience",
    "Failure",
    "Halt",
    "Memory",
    "MemoryArchive",
    "MemoryContext",
    "Message",
    "MeteredEpisode",
    "MeteredModel",
    "Model",
    "Move",
    "Outage",
    "Outline",
    "OutputFormat",
    "PastTrial",
    "Prompt",
    "ReAct",
    "Reply",
    "Request",
    "Retries",
    "RunResult",
    "Scheduler",
    "Served",
    "ServiceJournal",
    "ServiceReply",
    "Step",
    "StepResult",
    "StopReason",
    "Table",
    "Tool",
    "ToolCall",
    "Trial",
    "Usage",
    "build_environment",
    "cache_folder",
    "condense",
    "configure",
    "expand_ids",
    "hookimpl",
    "outcomes",
    "read_move",
    "read_table",
    "report",
    "run",
    "split_thinking",
    "suggest",
]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _ON_FIRST_USE:
            raise AttributeError(f"module 'vrl_core' has no attribute {name!r}")
        return getattr(importlib.import_module(f"vrl_core.{_ON_FIRST_USE[name]}"), name)
