"""Does this memory method beat simply trying again? Plugins import only what is exported here."""

from vrl_core.archive import MemoryArchive
from vrl_core.config.study import build_environment
from vrl_core.config.tables import configure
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
from vrl_core.transcripts import Failure, split_thinking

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
    "MemoryArchive",
    "Message",
    "MeteredModel",
    "Model",
    "Outage",
    "Outline",
    "Prompt",
    "Reply",
    "Request",
    "Scheduler",
    "Step",
    "StepResult",
    "StopReason",
    "Trial",
    "Usage",
    "build_environment",
    "cache_folder",
    "configure",
    "expand_ids",
    "hookimpl",
    "split_thinking",
    "suggest",
]
