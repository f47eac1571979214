"""The values that pass between the orchestrator and plugins."""

from collections.abc import Mapping
from typing import Literal, get_args

import attrs
from attrs.validators import in_, instance_of, optional


@attrs.frozen
class Case:
    """One task instance. The last three fields identify it in the manifest."""

    id: str
    family: str | None = None
    task: str | None = None
    """The task's name within its suite."""
    state: str | None = None
    """A name or digest of the initial state."""
    seed: int | None = None
    """The simulator's seed on trial 1."""


@attrs.frozen(kw_only=True)
class StepResult:
    """What an environment answers to one action. The Actor sees `observation` alone."""

    observation: str = attrs.field(kw_only=False)
    done: bool = False
    success: bool = False
    """The task is solved. This also ends the trial."""
    reward: float = 0.0
    """The episode's score so far; a trial records the last one."""
    valid: bool = True
    """False if the environment rejected the action."""
    scores: Mapping[str, float] = attrs.field(factory=dict)
    """Further measures to record, such as F1."""


@attrs.frozen
class Step:
    """One charged step as the Actor lived it. `action` is empty if its reply held none."""

    action: str
    observation: str
    thought: str = ""


@attrs.frozen
class Example:
    """A worked episode that an Actor may show to its model."""

    task: str
    observation: str
    steps: tuple[Step, ...]


@attrs.frozen
class Message:
    role: Literal["system", "user", "assistant"]
    content: str
    image: bytes | None = None
    """A PNG that goes with the text."""


@attrs.frozen
class Request:
    messages: tuple[Message, ...]
    max_tokens: int = 1024
    """Room for the visible answer. A backend adds room for thinking."""
    choices: tuple[str, ...] | None = None
    """If given, the reply's text must be one of these."""
    seed: int = 0
    """Differs for every call and is the same on every resume, for backends that sample locally."""


@attrs.frozen
class Usage:
    input_tokens: int = attrs.field(converter=int)
    """All of them, cache reads and writes included."""
    output_tokens: int = attrs.field(converter=int)
    """All of them, reasoning included."""
    cached_tokens: int = attrs.field(default=0, converter=int)
    cache_write_tokens: int = attrs.field(default=0, converter=int)
    reasoning_tokens: int = attrs.field(default=0, converter=int)
    cost_usd: float | None = None
    """What the provider says that it charged, where it says so."""


StopReason = Literal["end", "length", "refusal", "overflow", "prompt_cut"]
"""Finished; cut off at the output limit; refused or filtered; the prompt did not fit; the server
dropped part of the prompt without saying so."""


@attrs.frozen
class Reply:
    text: str = attrs.field(validator=instance_of(str))
    """The answer, without the model's thinking."""
    usage: Usage | None = attrs.field(default=None, validator=optional(instance_of(Usage)))
    """None if unknown."""
    stop_reason: StopReason = attrs.field(default="end", validator=in_(get_args(StopReason)))
    reasoning: str = ""
    """The model's thinking. It is stored, and never handed to an Actor or an update."""


@attrs.frozen
class Outline:
    """A tree of plain text, in which an update lays out its advice for the viewer."""

    text: str
    tag: str = ""
    children: tuple["Outline", ...] = ()


@attrs.frozen
class Download:
    """One file of a benchmark's data, for `vrl data fetch`."""

    name: str
    urls: tuple[str, ...]
    """Mirrors, tried in order."""
    sha256: str | None = None
    size: int | None = None
    unpack: bool = False
    """It is a zip archive, to be extracted beside itself."""
