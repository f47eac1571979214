"""The options that make a benchmark of a Gymnasium environment, and its cases."""

import contextlib
import copy
import functools
import re
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import attrs
import gymnasium

from vrl_core import NEUTRAL, PROGRAM, Case, ConfigError, Environment, Episode, suggest
from vrl_plugins_envs.gymnasium import pictures
from vrl_plugins_envs.gymnasium.actions import Choices
from vrl_plugins_envs.gymnasium.episode import GymnasiumEpisode
from vrl_plugins_envs.gymnasium.observations import MAX_NUMBERS, too_large
from vrl_plugins_envs.gymnasium.remote import DRIVER, RemoteEnv, RemoteEpisode
from vrl_plugins_envs.gymnasium.success import Success
from vrl_plugins_envs.seeds import WHOLE_NUMBER, check_case_count, fresh_seed, whole_numbers
from vrl_plugins_envs.workers import DriverError, Pool, Worker

MAX_WORKERS = 16


@attrs.frozen(kw_only=True)
class State:
    """One initial state of the task."""

    options: dict[str, Any] | None = None
    """Passed to `reset`."""
    kwargs: dict[str, Any] = attrs.field(factory=dict)
    """Passed to `gymnasium.make`, over the environment's own `kwargs`."""
    task: str | None = None
    """Replaces the environment's `task`."""


@attrs.define(kw_only=True, slots=False)
class Gymnasium(Environment):
    """Any registered Gymnasium environment with text or discrete actions."""

    id: str
    """Its id, such as "FrozenLake-v1". "module:Name-v0" imports the module that registers it."""
    success: Success
    """The success rule, such as `{ min_reward = 1 }` or `{ info = { is_success = true } }`."""
    task: str | None = None
    """What the Actor is asked to do. By default, the `info["task"]` of each reset."""
    instructions: str = ""
    """Public rules for the Actor and the updates: what observations mean, how to write actions."""
    actions: list[str] | None = None
    """Names for discrete actions, in the order of their numbers. By default, the numbers."""
    kwargs: dict[str, Any] = attrs.field(factory=dict)
    """Passed to `gymnasium.make`."""
    seeds: int | str | list[int | str] = attrs.field(default=0, metadata=NEUTRAL)
    """The seeds for `reset`, such as "0-99". Each is a case, in each of the `states`."""
    states: dict[str, State] = attrs.field(factory=dict)
    """Initial states by name. A case's id is then "name/seed", and otherwise its seed."""
    reset: Literal["fixed", "fresh"] = "fixed"
    """"fixed" gives every trial the case's seed. "fresh" derives a new one for each later trial."""
    show: Literal["observation", "render", "both"] = "observation"
    """The Actor reads the observation, the "ansi" render (which may reveal more), or both."""
    show_reward: bool = True
    """Tell the Actor each step's reward."""
    pictures: bool = False
    """Also give the Actor the "rgb_array" render of each step, as an image."""
    python: Path | None = attrs.field(default=None, metadata=PROGRAM)
    """Another interpreter, to run the episodes in. It needs Gymnasium and nothing of vrl."""

    def __attrs_post_init__(self) -> None:
        self._pool = Pool(self.python, DRIVER, pictures.HEADLESS) if self.python else None
        self._seeds = whole_numbers("seeds", self.seeds, "a seed")
        check_case_count("seeds", len(self._seeds) * len(self._state_names))
        for name in self.states:
            if not re.fullmatch(r"[\w.-]+", name):
                raise ConfigError(
                    f"states: {name!r} cannot be in an id. Use letters, digits and -_."
                )
        every_kwargs = [self.kwargs, *(state.kwargs for state in self.states.values())]
        if any("render_mode" in kwargs for kwargs in every_kwargs):
            raise ConfigError("kwargs: leave out render_mode, and set `show` or `pictures`.")
        if self.pictures and self.show != "observation":
            raise ConfigError("pictures: an environment renders in one mode only. Remove `show`.")

    def check(self) -> None:
        _ = self._choices  # Finding them tries every state.

    @property
    def _state_names(self) -> Sequence[str | None]:
        """The names of the states, or only None if the config gives no states."""
        return list(self.states) or [None]

    @functools.cached_property
    def _choices(self) -> Choices | None:
        """The discrete actions, or None if actions are text. Each state is opened to find out."""
        with self._pool.checking() if self._pool else contextlib.nullcontext() as worker:
            if self._pool and "gymnasium" not in self._pool.versions:
                raise ConfigError(f"python: {self.python} has no Gymnasium. Install it there.")
            found = [self._choices_in(name, worker) for name in self._state_names]
        if any(each != found[0] for each in found):
            raise ConfigError("states: their actions differ. Make them separate environments.")
        return found[0]

    def _choices_in(self, state: str | None, worker: Worker | None) -> Choices | None:
        try:
            return self._probe(self._case(state, self._seeds[0]), worker)
        except ConfigError:
            raise
        except Exception as error:
            key = f"states.{state}" if state else "id"
            cause = error if isinstance(error, DriverError) else f"{type(error).__name__}: {error}"
            raise ConfigError(
                f"{key}: {self.id} does not start: {cause} Check `id`, `kwargs` and `options`."
            ) from None

    def _probe(self, case: Case, worker: Worker | None) -> Choices | None:
        """Open a case, check that an Actor could play it, and return its discrete actions."""
        with self._episode(case, 1, worker) as episode:
            if not episode.task:
                raise ConfigError('task: the Actor has to be told its goal. Add `task = "..."`.')
            if too_large(episode.first_value) and self.show != "render" and not self.pictures:
                raise ConfigError(
                    f"show: an observation holds an array of over {MAX_NUMBERS:,} numbers. "
                    'Set `pictures = true`, or `show = "render"`.'
                )
            episode.picture()
            return episode.choices

    @property
    def rules(self) -> str:
        lines = [self.instructions.strip(), "Each action costs one step."]
        if self._choices:
            lines.append(f"The actions are: {', '.join(self._choices.names)}. Write one as listed.")
        else:
            lines.append("An action is one line of text.")
        if self.reset == "fresh":
            lines.append("Each attempt has a new random seed, so what chance decides may differ.")
        return "\n".join(filter(None, lines))

    def read(self, text: str) -> list[str]:
        if not (choices := self._choices):
            return super().read(text)
        for line in text.splitlines():
            if choices.find(line) is not None:
                return [line.strip()]
        return []

    def cases(self) -> Sequence[Case]:
        return [self._case(name, seed) for name in self._state_names for seed in self._seeds]

    def select(self, ids: Sequence[str]) -> Sequence[Case]:
        return [self._parse(each) for each in ids]

    def _parse(self, case_id: str) -> Case:
        name, _, seed = case_id.rpartition("/")
        if name and self.states and name not in self.states:
            raise ConfigError(f"there is no state {name!r}. {suggest(name, self.states)}")
        if not WHOLE_NUMBER.fullmatch(seed) or bool(name) != bool(self.states):
            example = self._case(self._state_names[0], 0).id
            raise ConfigError(f"there is no case {case_id!r}. Write one like {example!r}.")
        return self._case(name, int(seed))

    def _case(self, name: str | None, seed: int) -> Case:
        case_id = f"{name}/{seed}" if name else str(seed)
        return Case(case_id, task=self.id, state=name or "default", seed=seed)

    def _state(self, case: Case) -> State:
        return self.states.get(case.state or "", State())

    def describe(self, case: Case) -> str | None:
        return (self._state(case).task or self.task) if self.reset == "fresh" else None

    @property
    def shows_pictures(self) -> bool:
        return self.pictures

    @property
    def notes(self) -> Sequence[str]:
        return [f"Success in {self.id} is this study's own rule: {self.success}."]

    def provenance(self) -> Mapping[str, str]:
        if self._pool:
            return self._pool.versions_of("gymnasium")
        return {"gymnasium": gymnasium.__version__}

    def versions(self) -> Mapping[str, str]:
        return self._pool.versions if self._pool else {}

    @property
    def max_episodes(self) -> int | None:  # type: ignore[override]
        return MAX_WORKERS if self._pool else None

    async def close(self) -> None:
        if self._pool:
            self._pool.close()

    def open(self, case: Case, trial: int) -> Any:
        if self._pool:
            return self._open_in_worker(self._pool, case, trial)
        return self._episode(case, trial, None)

    @contextlib.asynccontextmanager
    async def _open_in_worker(self, pool: Pool, case: Case, trial: int) -> AsyncIterator[Episode]:
        with pool.worker() as worker:
            opened = contextlib.ExitStack()
            episode = await worker.run(opened.enter_context, self._episode(case, trial, worker))
            try:
                yield RemoteEpisode(worker, episode)
            finally:
                await worker.run(opened.close)

    @property
    def _render_mode(self) -> str | None:
        if self.pictures:
            return "rgb_array"
        return None if self.show == "observation" else "ansi"

    @contextlib.contextmanager
    def _episode(self, case: Case, trial: int, worker: Worker | None) -> Iterator[GymnasiumEpisode]:
        state = copy.deepcopy(self._state(case))
        seed = fresh_seed(case.seed or 0, trial) if self.reset == "fresh" else case.seed
        kwargs = {"disable_env_checker": True} | copy.deepcopy(self.kwargs) | state.kwargs
        if mode := self._render_mode:
            kwargs["render_mode"] = mode
        if self.pictures:
            pictures.prepare()
        env = RemoteEnv(worker, self.id, kwargs) if worker else gymnasium.make(self.id, **kwargs)
        try:
            if mode and mode not in env.metadata.get("render_modes", ()):
                option = "pictures" if self.pictures else "show"
                raise ConfigError(f"{option}: {self.id} has no {mode!r} render. Remove `{option}`.")
            first_value, info = env.reset(seed=seed, options=state.options)
            yield GymnasiumEpisode(self, env, state.task or self.task, first_value, info)
        finally:
            if self.pictures and not worker:
                pictures.close(env)
            else:
                env.close()
