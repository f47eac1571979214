"""The values that pass between the orchestrator and plugins."""

from collections.abc import Mapping

import attrs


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
    brief: str | None = None
    """When a later action of the same reply makes this observation stale, this text replaces it. It
    should keep any error or remark, and leave out the page. With None, nothing is replaced."""
    cost: int = 1
    """The steps that the action took from the budget: from 1 to `MeteredEpisode.steps_left`."""
    counts: Mapping[str, int] = attrs.field(factory=dict)
    """What the episode has used so far, such as policy calls. Reports add these up."""


@attrs.frozen
class Step:
    """One step as the Actor saw it. `action` is empty if the reply held no action."""

    action: str
    observation: str
    thought: str = ""
    brief: str | None = None
    """The `StepResult.brief` that came with the observation."""


@attrs.frozen
class Example:
    """A worked episode that an Actor may show to its model."""

    task: str
    observation: str
    steps: tuple[Step, ...]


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
    """These are mirrors, which are tried in order."""
    sha256: str | None = None
    size: int | None = None
    unpack: bool = False
    """It is a zip archive, to be extracted beside itself."""
