"""The benchmark as a study sees it: options, cases and rules."""

import contextlib
import functools
import re
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal
from urllib.parse import urlsplit

import attrs
from attrs.validators import ge, lt

from vrl_core import (
    NEUTRAL,
    PROGRAM,
    Case,
    ConfigError,
    Download,
    Environment,
    Episode,
    Prompt,
    cache_folder,
)
from vrl_plugins_envs.calls import first_call
from vrl_plugins_envs.libero import install, syntax
from vrl_plugins_envs.seeds import whole_numbers
from vrl_plugins_envs.workers import DriverError, Pool, Worker, interpreter

DRIVER = Path(__file__).with_name("driver.py")
STEP_LIMITS = {
    "libero_spatial": 220,
    "libero_object": 280,
    "libero_goal": 300,
    "libero_10": 520,
    "libero_90": 400,
}
_SCENE = re.compile(r"^[A-Z_]+SCENE\d+_")
_HOW_TO_INSTALL = "Run `vrl data fetch libero`, or set `python` to an interpreter that has LIBERO."
_HOW_TO_RENDER = (
    "MuJoCo cannot draw here. On Debian and Ubuntu, install libosmesa6. With a GPU, setting "
    "MUJOCO_GL=egl also does."
)


@attrs.frozen
class Catalogue:
    """The tasks of a suite."""

    names: list[str]
    state_counts: list[int]
    """How many initial states each task has."""
    digest: str
    """A digest of the files that define the tasks and their initial states."""


@attrs.define(kw_only=True, slots=False)
class Libero(Environment):
    """Robot tasks in simulation, for a policy on an OpenPI server that the Actor instructs."""

    requires: ClassVar[tuple[str, ...]] = ("msgpack", "PIL", "websockets")
    step_unit: ClassVar[str] = "simulator steps"
    max_episodes: ClassVar[int | None] = 4
    downloads: ClassVar[Mapping[str, Sequence[Download]]] = {"simulator": [install.REPOSITORY]}

    suite: Literal["libero_spatial", "libero_object", "libero_goal", "libero_10", "libero_90"]
    """`steps` counts simulator steps. By default these suites allow 220, 280, 300, 520, 400."""
    policy: str = attrs.field(metadata=NEUTRAL)
    """The address of an OpenPI policy server, such as "ws://127.0.0.1:8000"."""
    python: Path | None = attrs.field(default=None, metadata=PROGRAM)
    """The interpreter that has LIBERO. By default the one that `vrl data fetch libero` makes."""
    tasks: int | str | list[int | str] | None = attrs.field(default=None, metadata=NEUTRAL)
    """The numbers of tasks, from 0 in LIBERO's order, such as "0-4". By default all."""
    states: int | str | list[int | str] | None = attrs.field(default=None, metadata=NEUTRAL)
    """The initial states of each task, such as "0-9". By default all 50. A case is "task/state"."""
    seed: int = attrs.field(default=7, validator=[ge(0), lt(2**32)])
    """The simulator's seed, set before every reset. It places the fixtures, such as a cabinet."""
    replan_steps: int = attrs.field(default=5, validator=ge(1))
    """How many of the actions in a policy's reply are executed before it is asked again."""
    pictures: bool | None = None
    """Show the Actor both cameras. By default they are shown if its model sees images."""
    api_key_env: str | None = attrs.field(default=None, metadata=NEUTRAL)
    """The environment variable that holds the policy server's key, if it wants one."""

    def __attrs_post_init__(self) -> None:
        _check_address(self.policy)
        python = self.python or interpreter(cache_folder("libero"))
        # OSMesa draws the same pixels with or without a GPU or a screen.
        renderer = {"MUJOCO_GL": "osmesa"} if sys.platform == "linux" else {}
        self._pool = Pool(python, DRIVER, renderer)

    @classmethod
    def set_up(cls, folder: Path, say: Callable[[str], None]) -> str:
        python = install.make_interpreter(folder, say)
        if folder == cache_folder("libero").absolute():
            return "Studies use it by default."
        return f"Name its interpreter in a study: python = '{python}'"

    def check(self) -> None:
        self.cases()

    @functools.cached_property
    def _catalogue(self) -> Catalogue:
        if not self._pool.python.exists():
            raise ConfigError(f"python: there is no {self._pool.python}. {_HOW_TO_INSTALL}")
        with self._pool.checking() as worker:
            catalogue = Catalogue(
                **self._call_or_advise(worker, _HOW_TO_INSTALL, "catalogue", self.suite)
            )
            has_mujoco = "mujoco" in self._pool.versions
            self._call_or_advise(
                worker, _HOW_TO_RENDER if has_mujoco else _HOW_TO_INSTALL, "try_renderer"
            )
            self._call_or_advise(worker, _HOW_TO_INSTALL, "try_simulator")
        return catalogue

    def _call_or_advise(self, worker: Worker, cure: str, method: str, *arguments: Any) -> Any:
        try:
            return worker.call(method, *arguments)
        except DriverError as error:
            problem = str(error).rstrip(".")
            raise ConfigError(f"python: in {self._pool.python}: {problem}. {cure}") from None

    @property
    def default_steps(self) -> int:  # type: ignore[override]
        return STEP_LIMITS[self.suite]

    @property
    def rules(self) -> str:
        return Prompt.beside(__file__, "rules.jinja").render(pictures=self.shows_pictures)

    def read(self, text: str) -> list[str]:
        return first_call(text, syntax.NAMES)

    def cases(self) -> Sequence[Case]:
        counts = self._catalogue.state_counts
        return [
            self._case(task, state)
            for task in _numbers("tasks", self.tasks, "a task's number", len(counts))
            for state in _numbers("states", self.states, "an initial state", counts[task])
        ]

    def select(self, ids: Sequence[str]) -> Sequence[Case]:
        counts = self._catalogue.state_counts
        known = {
            f"{task}/{state}": (task, state)
            for task, count in enumerate(counts)
            for state in range(count)
        }
        for case_id in ids:
            if case_id not in known:
                raise ConfigError(
                    f"there is no case {case_id!r}. Write task/state, from '0/0' to "
                    f"'{len(counts) - 1}/{counts[-1] - 1}'."
                )
        return [self._case(*known[case_id]) for case_id in ids]

    def _case(self, task: int, state: int) -> Case:
        name = self._catalogue.names[task]
        return Case(
            f"{task}/{state}", name, task=f"{self.suite}/{name}", state=str(state), seed=self.seed
        )

    @property
    def shows_pictures(self) -> bool:
        return self.pictures is not False

    @property
    def needs_sight(self) -> bool:
        return self.pictures is True

    @property
    def portable(self) -> bool:
        return False

    def provenance(self) -> Mapping[str, str]:
        versions = self._pool.versions_of("hf-libero", "libero", "mujoco", "robosuite")
        return {"tasks and initial states": self._catalogue.digest, **versions}

    def versions(self) -> Mapping[str, str]:
        return self._pool.versions

    @contextlib.asynccontextmanager
    async def open(self, case: Case, trial: int) -> AsyncIterator[Episode]:
        from vrl_plugins_envs.libero.episode import LiberoEpisode
        from vrl_plugins_envs.libero.openpi import RobotState
        from vrl_plugins_envs.libero.policy import PolicyClient

        task, state = map(int, case.id.split("/"))
        name = self._catalogue.names[task]
        policy = PolicyClient(self.policy, self.api_key_env, self.replan_steps)
        with self._pool.worker(scene=name) as worker:
            start = await worker.ask("reset", self.suite, name, state, self.seed)
            try:
                robot, fingerprint = RobotState(*start["robot"]), start["fingerprint"]
                yield LiberoEpisode(
                    worker, policy, wording(name), robot, fingerprint, self.default_steps
                )
            finally:
                await policy.close()

    async def close(self) -> None:
        self._pool.close()


def wording(name: str) -> str:
    """Return a task's instruction as OpenPI makes it, from the task's name.

    The instruction inside the task's file often differs.
    """
    return _SCENE.sub("", name).replace("_", " ")


def _check_address(policy: str) -> None:
    misspelt = ConfigError('policy: write the address like "ws://127.0.0.1:8000".')
    try:
        address = urlsplit(policy)
        port = address.port
    except ValueError:
        raise misspelt from None
    if address.username or address.password or address.query:
        raise ConfigError("policy: a run stores this address, so put the key in `api_key_env`.")
    if address.scheme not in ("ws", "wss") or not address.hostname or port == 0:
        raise misspelt


def _numbers(key: str, spec: Any, what: str, count: int) -> Sequence[int]:
    numbers = range(count) if spec is None else whole_numbers(key, spec, what)
    if max(numbers) >= count:
        raise ConfigError(f"{key}: there is no number {max(numbers)}. They are 0-{count - 1}.")
    return numbers
