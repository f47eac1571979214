"""Does this memory method beat simply trying again? Plugins import only what is exported here."""

import importlib
from typing import TYPE_CHECKING, Any

from vrl_core.archive import MemoryArchive
from vrl_core.errors import ConfigError, Halt, Outage, suggest
from vrl_core.hooks import hookimpl
from vrl_core.options import NEUTRAL, cache_folder, expand_ids
from vrl_core.prompts import Prompt
from vrl_core.records import (
    Case,
    Download,
    Example,
    Message,
    Outline,
    Reply,
    Request,
    Step,
    StepResult,
    StopReason,
    Usage,
)
from vrl_core.specs import (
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
from vrl_core.transcripts import Failure, condense, split_thinking

if TYPE_CHECKING:
    from vrl_core.config.study import build_environment
    from vrl_core.config.tables import configure
    from vrl_core.orchestrator.run import RunResult, run
    from vrl_core.reports import report
    from vrl_core.standalone import Memory

_ON_FIRST_USE = {
    "Memory": "standalone",
    "RunResult": "orchestrator.run",
    "build_environment": "config.study",
    "configure": "config.tables",
    "report": "reports",
    "run": "orchestrator.run",
}

__all__ = [
    "NEUTRAL",
    "Actor",
    "Archive",
    "Case",
    "ConfigError",
    "Context",
    "CrossTrialUpdate",
    "Download",
    "Environment",
    "Episode",
    "Example",
    "Failure",
    "Halt",
    "Memory",
    "MemoryArchive",
    "Message",
    "MeteredModel",
    "Model",
    "Outage",
    "Outline",
    "Prompt",
    "Reply",
    "Request",
    "RunResult",
    "Scheduler",
    "Step",
    "StepResult",
    "StopReason",
    "Trial",
    "Usage",
    "build_environment",
    "cache_folder",
    "condense",
    "configure",
    "expand_ids",
    "hookimpl",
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
