"""The contract between the orchestrator and its plugins. See also `memories.py`.

A plugin is an attrs class: its init fields are its config options, and a string under a field
documents it. Any method shown as `async def` may be a plain `def`. It then runs on a thread of its
own, where `model.complete`, `trial.step` and their like block instead of being awaited.
"""

import functools
import random
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import ClassVar, Protocol

import attrs

from vrl_core.contract.calls import (
    Embeddings,
    Endpoint,
    Message,
    OutputFormat,
    Reply,
    Request,
    Tool,
)
from vrl_core.contract.errors import ConfigError, suggest
from vrl_core.contract.records import Case, Download, Example, Outline, Step, StepResult
from vrl_core.contract.transcripts import HISTORY_CHARS, Failure

CALL_SECONDS = 600.0


class Plugin:
    requires: ClassVar[tuple[str, ...]] = ()
    """It imports these modules on first use. If one is missing, the user is told how to get it."""
    caveat: ClassVar[str | None] = None
    """A sentence that reports print about an update or a model."""

    def check(self) -> None:
        """Raise `ConfigError` if it cannot work here: no key, no browser, no data."""


class MeteredModel(Protocol):
    """A model whose calls are journalled, capped, retried and counted."""

    @property
    def picks_choices(self) -> bool: ...

    @property
    def calls_tools(self) -> bool: ...

    @property
    def history_chars(self) -> int:
        """A prompt should hold at most this many characters of one trial's observations."""

    @property
    def endpoint(self) -> Endpoint:
        """An OpenAI client reaches the model here. Such calls never count as an Actor's turns."""

    def complete(
        self,
        prompt: str | Sequence[Message],
        *,
        max_tokens: int = 1024,
        choices: Sequence[str] | None = None,
        role: str | None = None,
        tools: Sequence[Tool] = (),
        tool_choice: str = "auto",
        output_format: OutputFormat | None = None,
    ) -> Awaitable[Reply]:
        """Make one call. It is booked under `role`, by default "actor" or "writer"."""


class Episode:
    """One attempt at a case, from its reset."""

    task: str
    observation: str
    """The first observation."""
    start_fingerprint: str = ""
    """This is a digest of the hidden part of the start. It has to be equal in all conditions."""

    async def step(self, action: str) -> StepResult:
        """Take an action. Answer a bad one with `valid=False`, since an exception is an outage."""
        raise NotImplementedError

    async def actions(self) -> Sequence[str] | Mapping[str, str] | None:
        """Return the possible actions, if known. A mapping gives each under a short label."""
        return None

    async def picture(self) -> bytes | None:
        """Return a PNG of the present state, if there is one. Taking it must change nothing."""
        return None


class Archive(Protocol):
    async def keep(self, key: str, fetch: Callable[[], Awaitable[str]]) -> str:
        """Return the text that the run stores under `key`. If there is none yet, fetch it once."""


class Environment(Plugin):
    """A benchmark. One object serves all its cases, many of them at once."""

    default_steps: ClassVar[int] = 30
    step_unit: ClassVar[str] = "actions"
    """What the budget counts, if an action may cost more than one step: "simulator steps", say."""
    action_pattern: ClassVar[str] = r"\S.*"
    """A regular expression for an action at the start of a line, matched in any letter case."""
    verbatim: ClassVar[bool] = False
    """An action is taken as the model wrote it, over however many lines, as code has to be."""
    max_episodes: ClassVar[int | None] = None
    """At most this many episodes are open at once, unless the config says otherwise."""
    downloads: ClassVar[Mapping[str, Sequence[Download]]] = {}
    """`vrl data fetch` offers these named sets of files. The first is the default."""

    @classmethod
    def set_up(cls, folder: Path, say: Callable[[str], None]) -> str | None:
        """Finish `vrl data fetch` once the downloads are in `folder`, and `say` what is done.

        It may return a sentence on how a study uses the result.
        """
        return None

    @property
    def rules(self) -> str:
        """The public rules and the action syntax, shown to the Actor and to every update."""
        raise NotImplementedError

    def cases(self) -> Sequence[Case]:
        """Return every case, in a stable order."""
        raise NotImplementedError

    def open(self, case: Case, trial: int) -> AbstractAsyncContextManager[Episode]:
        """Open a fresh episode, which depends only on the case and the trial (from 1)."""
        raise NotImplementedError

    def select(self, ids: Sequence[str]) -> Sequence[Case]:
        """Return the cases with these ids. Override it where listing them all is slow."""
        known = {case.id: case for case in self.cases()}
        if missing := [each for each in ids if each not in known]:
            raise ConfigError(f"there is no case {missing[0]!r}. {suggest(missing[0], known)}")
        return [known[each] for each in ids]

    def read(self, text: str) -> list[str]:
        """Return the actions in a model's text. Override it to allow several in one reply.

        It is called with any text, several times for one reply, so it must be quick and pure.
        """
        if self.verbatim:
            return [text] if text.strip() else []
        for line in text.splitlines():
            if action := _action_pattern(self.action_pattern).match(line.strip()):
                return [action[0]]
        return []

    def describe(self, case: Case) -> str | None:
        """If each trial is a new instance of the case, return what they have in common."""
        return None

    @property
    def examples(self) -> Sequence[Example]:
        return ()

    @property
    def shows_pictures(self) -> bool:
        """Whether the Actor gets `Episode.picture` with each observation."""
        return False

    @property
    def needs_sight(self) -> bool:
        """Whether a model that cannot see those pictures is refused. If not, it plays without."""
        return True

    @property
    def portable(self) -> bool:
        """Whether its episodes may run on another machine. One that uses its archive may not."""
        return True

    @property
    def notes(self) -> Sequence[str]:
        """Reports print these notes, which a reader of the results has to know."""
        return ()

    def provenance(self) -> Mapping[str, str]:
        """Return hashes and versions of its data. A run does not resume if one has changed."""
        return {}

    def versions(self) -> Mapping[str, str]:
        """Return the package versions of any other interpreter that it uses, for the record."""
        return {}

    async def start(self, archive: Archive) -> None:
        """Get ready. This is called once, after `check` and before the first episode."""

    async def close(self) -> None:
        """Release what `start` and the episodes took."""


@functools.cache
def _action_pattern(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


class Trial(Protocol):
    """What an Actor is given. `step`, `skip` and `model` end `play` once the budget is spent."""

    task: str
    rules: str
    examples: Sequence[Example]
    guidance: str
    """It is empty if there is none."""
    recalled: str
    """The start of `guidance`, if that comes from a memory across tasks."""
    observation: str
    """This is the latest observation."""
    image: bytes | None
    """The PNG that goes with `observation`, if the environment shows pictures."""
    rng: random.Random

    @property
    def model(self) -> MeteredModel: ...

    @property
    def endpoint(self) -> Endpoint:
        """The model's address for an agent with a client of its own, valid for this trial."""

    @property
    def done(self) -> bool: ...

    @property
    def steps(self) -> Sequence[Step]:
        """The steps that have been charged so far."""

    def step(self, action: str, thought: str = "") -> Awaitable[str]:
        """Send one action, at the cost of one step, and return the observation."""

    def skip(self, reason: str, thought: str = "") -> Awaitable[str]:
        """Pay one step for a reply that held no usable action."""

    def choices(self) -> Awaitable[Mapping[str, str]]:
        """Return the possible actions by label, or nothing if the environment lists none."""

    def read(self, text: str) -> list[str]:
        """Return the actions in `text`, by the environment's syntax."""

    def judge(self, on_course: bool | None, evidence: str) -> None:
        """Record a verifier's verdict on the steps so far, or None if its reply was unusable."""


class Actor(Plugin):
    """Plays one trial. Each trial gets a fresh object."""

    calls_model: ClassVar[bool] = True
    """Set it to False if the Actor calls no model. A study of such Actors alone needs no model. For
    any other Actor, a trial with no metered call has unknown spend."""
    sees_pictures: ClassVar[bool] = True
    """Set it to False if the Actor never uses `trial.image`, so that none is drawn for it."""
    needs_tools: ClassVar[bool] = False
    """A study refuses to give it a model that cannot call tools."""

    async def play(self, trial: Trial) -> None:
        raise NotImplementedError

    def side_calls(self, steps: int) -> int:
        """Return the most calls in a trial under a role other than "actor", for `vrl plan`."""
        return 0


@attrs.frozen
class Context:
    """What an update or a scheduler knows between two trials."""

    task: str
    """The task or, where resets change the instance, a description of its family."""
    rules: str
    """The environment's public rules, with the limits on a trial."""
    failures: tuple[Failure, ...]
    """These are the trials that failed after at least one action, oldest first."""
    trial: int
    """This is the number of the trial that is about to start."""
    remaining: int
    """This many trials are left, counting the one that is about to start."""
    model: MeteredModel
    rng: random.Random
    unusable: Callable[[str], None]
    """Call it with a reason when a writer's reply could not be used. Reports count these."""

    @property
    def endpoint(self) -> Endpoint:
        """The model's address for a library with a client of its own, valid until this returns."""
        return self.model.endpoint


class CrossTrialUpdate(Plugin):
    """A memory method. Each case and condition gets a fresh object, so state is just fields."""

    title: ClassVar[str | None] = None
    """Reports show this name, if it is set, instead of the plugin's name."""
    calls_per_trial: ClassVar[int | None] = None
    """It makes at most this many model calls between two trials. `vrl plan` uses this."""

    async def learn(self, failure: Failure, ctx: Context) -> None:
        """Learn from a failure. It is called once for each eligible one that a trial follows."""

    async def advise(self, ctx: Context) -> str | None:
        """Return advice for the next trial. It is called once before each but the first."""
        return None

    @classmethod
    def outline(cls, advice: str) -> Outline | None:
        """Lay out recorded advice for the viewer. It plays no part in a run."""
        return None


class Scheduler(Plugin):
    """Decides how much of the advice the Actor sees."""

    async def expose(self, advice: str, ctx: Context) -> str | None:
        raise NotImplementedError


class Model(Plugin):
    """A backend. It makes one attempt at a call; retries, caps and the journal are not its job."""

    picks_choices: ClassVar[bool] = False
    """It honours `Request.choices`."""
    sees_images: ClassVar[bool] = False
    calls_tools: ClassVar[bool] = False
    """It honours `Request.tools`, `tool_choice` and `output_format`."""
    needs_controls: ClassVar[bool] = False
    """It speaks for a server, which may send refusals, overflows or empty replies whatever the
    prompt. Such a reply is then scored only once a control question has worked."""
    free: ClassVar[bool] = False
    """Its calls cost no money."""
    default_history_chars: ClassVar[int] = HISTORY_CHARS

    async def generate(self, request: Request) -> Reply:
        """Raise `Outage` for a passing fault and `Halt` for a lasting one.

        What the prompt itself causes (overflow, refusal, no text) is a reply with that stop reason.
        """
        raise NotImplementedError

    async def embed(self, texts: Sequence[str]) -> Embeddings:
        """Return a vector for each text. Faults are raised as in `generate`."""
        raise ConfigError("this backend makes no embeddings. Use `local` or `openai` for them.")

    def output_limit(self, request: Request) -> int:
        """Return the most output tokens, thinking included, that `generate` can be billed for."""
        return request.max_tokens

    def bound_price(self, offer: tuple[float, float]) -> tuple[float, float] | None:
        """Under a dollar cap, keep a price that varies from call to call within a bound.

        `offer` suggests one, in dollars per million input and output tokens. Return the bound that
        will hold, or None if the price is fixed.
        """
        return None

    @property
    def may_cut_prompts(self) -> bool:
        """Whether its server might silently drop part of a long prompt. Set `needs_controls`
        too."""
        return False

    @property
    def default_call_seconds(self) -> float:
        """The deadline on one attempt at a call, unless the config sets one."""
        return CALL_SECONDS

    @property
    def priced_as(self) -> tuple[str, str] | None:
        """Its provider and model in the genai-prices table."""
        return None

    @property
    def secrets(self) -> Sequence[str]:
        """These keys are redacted from every reply and error before it is shown or stored."""
        return ()

    @property
    def greedy(self) -> bool:
        """The same prompt always gets the same reply, as at temperature 0."""
        return False

    async def start(self) -> None:
        """Connect, or load weights. This is called once, after `check` and before any call."""

    async def close(self) -> None:
        """Release what `start` took."""
