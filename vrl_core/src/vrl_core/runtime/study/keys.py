"""The keys of a study file that belong to vrl itself, not to a plugin."""

from typing import Any, Literal

import attrs
from attrs.validators import ge, gt, le, optional

from vrl_core.contract.prompts import Prompt
from vrl_core.contract.specs import CALL_SECONDS
from vrl_core.protocol.feedback import JUDGE_PROMPT

_count = [ge(1), le(1_000_000)]
_trials = [ge(1), le(1000)]


@attrs.frozen
class Price:
    """US dollars per million tokens."""

    input: float = attrs.field(validator=ge(0))
    output: float = attrs.field(validator=ge(0))
    cached: float | None = attrs.field(default=None, validator=optional(ge(0)))
    """For cache reads; by default the input price."""
    cache_write: float | None = attrs.field(default=None, validator=optional(ge(0)))
    """By default the input price."""


@attrs.frozen
class Limits:
    """All of these may change when a run is resumed."""

    concurrency: int = attrs.field(default=64, validator=[ge(1), le(4096)])
    """Model calls in flight. It falls by itself while a provider limits the rate."""
    episodes: int | None = attrs.field(default=None, validator=optional(_count))
    """Open episodes. By default twice `concurrency`, or fewer if the environment says so."""
    cost_usd: float | None = attrs.field(default=None, validator=optional(ge(0)))
    """The most that the whole study may cost, across resumes."""
    tokens: int | None = attrs.field(default=None, validator=optional(ge(0)))
    """The most tokens, input and output, that the whole study may use."""
    call_seconds: float = attrs.field(default=CALL_SECONDS, validator=gt(0))
    """The deadline on one attempt at a model call. Left as it is, a flex call gets 1800."""
    step_seconds: float = attrs.field(default=300.0, validator=gt(0))
    """The deadline on a reset or a step."""
    plugin_seconds: float | None = attrs.field(default=None, validator=optional(gt(0)))
    """How long an Actor, an update or a scheduler may go without a model call or a step. By
    default the longer of the two deadlines above."""
    backoff_seconds: float = attrs.field(default=0.5, validator=gt(0))
    """The first wait after a fault. Each later one doubles, up to a minute."""
    outage_seconds: float = attrs.field(default=900.0, validator=ge(0))
    """How long a call is retried before it is left to the next `vrl run`."""

    @property
    def most_episodes(self) -> int:
        return self.episodes or 2 * self.concurrency

    @property
    def plugin_deadline(self) -> float:
        return self.plugin_seconds or max(self.call_seconds, self.step_seconds)


@attrs.frozen
class ReportKeys:
    interval: Literal["default", "bootstrap"] = "default"
    """`bootstrap` is the paper's percentile bootstrap, which undercovers at small samples."""
    primary: list[str] | None = None
    """The conditions that the claim is about. By default all but the baseline."""
    unit: Literal["case", "family"] | None = None
    """By default the family if there are 20 or more, and otherwise the case."""


@attrs.frozen
class Stopping:
    effect: float
    """The least gain in success rate worth finding, such as 0.08 for 8 points."""
    every: int = attrs.field(default=10, validator=_count)
    """The fewest pairs between two looks. No more are played at once, so more is faster."""


@attrs.frozen
class Learning:
    """How the memories across tasks are taught."""

    window: int = attrs.field(default=8, validator=_count)
    """Cases played side by side between two calls of `remember`."""
    feedback: Literal["success", "judge", "none"] = "success"
    """What a memory is told of a case's outcome: the truth, a model's opinion, or nothing."""
    judge_prompt: Prompt = JUDGE_PROMPT
    """What the judge is asked. It is the condition's writer."""
    training_trials: int | None = attrs.field(default=None, validator=optional(_trials))
    """The most trials on a training case; by default as many as on a scored one."""
    embedder: Any = None
    """The model behind `ctx.embed`, as a plugin's name or a table. By default all-MiniLM-L6-v2 on
    this machine."""


@attrs.frozen
class StudyKeys:
    environments: dict[str, dict[str, Any]] = attrs.field(factory=dict)
    """One table for each environment, under its label."""
    models: dict[str, dict[str, Any]] = attrs.field(factory=dict)
    """One table for each model. With none, the study uses `local` if it needs a model."""
    conditions: dict[str, dict[str, Any]] = attrs.field(factory=dict)
    """One table for each arm of the comparison."""
    trials: int = attrs.field(default=6, validator=_trials)
    """T, the most trials that a condition gets on a case."""
    seed: int = 0
    """Seeds the plugins' random streams and a local model's sampling."""
    repeats: int = attrs.field(default=1, validator=_trials)
    """Independent reruns of every case, first trial included. With a memory, 5 streams."""
    baseline: str | None = None
    """The condition that the others are compared with; by default the first."""
    limits: Limits = Limits()
    """Concurrency, caps and deadlines."""
    learning: Learning = Learning()
    """How the memories across tasks are taught."""
    report: ReportKeys = ReportKeys()
    """What the study claims, and defaults for its reports."""
    stopping: Stopping | None = None
    """Stops each comparison once it is settled."""


@attrs.frozen
class EnvironmentKeys:
    steps: int | None = attrs.field(default=None, validator=optional(_count))
    """Actions per trial; by default the benchmark's own number."""
    turns: int | None = attrs.field(default=None, validator=optional(_count))
    """Replies of the Actor's model per trial; by default only steps are limited."""
    cases: int | str | list[int | str] | None = None
    """Case ids: a list, or a range such as "0-99". By default all of them."""
    limit: int | None = attrs.field(default=None, validator=optional(ge(1)))
    """Keep only N cases, taken evenly from families and task types."""
    train: dict[str, Any] | None = None
    """The options that differ for the training cases. A memory learns on those, and is frozen."""
    group: str | None = None
    """Environments with one group, such as a policy's checkpoints, are training seeds."""
    accept_served: list[str] = attrs.field(factory=list)
    """What its policy server may switch to within the run, in its own words. Reports say so."""


@attrs.frozen
class ModelKeys:
    price: Price | None = None
    """Overrides the price table: `{ input = 0.2, output = 1.25 }`, in dollars per million."""
    history_chars: int | None = attrs.field(default=None, validator=optional(ge(100)))
    """The most characters of one trial's observations in a prompt; 60,000 for a hosted model."""
    group: str | None = None
    """Models with one group are training seeds of one recipe, and the seed is the unit."""
    accept_served: list[str] = attrs.field(factory=list)
    """Models, providers or fingerprints that the server may switch to. Reports say so."""
    writer_only: bool = False
    """It only serves conditions that name it as their `writer`, and forms no setting."""


@attrs.frozen
class ConditionKeys:
    update: Any = None
    """A name, `file.py:Class`, or a table with `plugin` and options. By default the label."""
    scheduler: Any = "always"
    """Given like `update`."""
    actor: Any = None
    """Given like `update`; by default `react`. Only equal Actors share a first trial."""
    memory: Any = None
    """A memory across tasks, given like `update`. The update is then `retry`, unless named."""
    blank: bool = False
    """The memory is asked to recall, and never taught anything: a control for its prompts."""
    writer: Any = None
    """The model that updates and memories call: a label, or a table. By default the Actor's."""
    trials: int | None = attrs.field(default=None, validator=optional(_trials))
    """Its own number of trials."""
    steps: int | None = attrs.field(default=None, validator=optional(_count))
    """Its own number of steps per trial."""
    turns: int | None = attrs.field(default=None, validator=optional(_count))
    """Its own number of turns per trial."""
    extra_budget: bool = False
    """Declares more trials, steps or turns than the baseline has. It is then reported apart."""
    match: str | None = None
    """Carry on past T, up to 10 T, until it has spent on the case what this condition did."""
    match_on: Literal["tokens", "cost_usd"] = "tokens"
    """What `match` counts."""
