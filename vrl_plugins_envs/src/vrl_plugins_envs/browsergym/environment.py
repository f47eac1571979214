"""The benchmark as a study sees it: options, cases and rules."""

import contextlib
import fnmatch
import functools
import importlib.util
import os
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

import attrs

from vrl_core import NEUTRAL, PROGRAM, Case, ConfigError, Environment, Episode, Outage, suggest
from vrl_plugins_envs.browsergym.episode import BrowserGymEpisode, Page, site_of
from vrl_plugins_envs.calls import first_call
from vrl_plugins_envs.chromium import find_browser, require_browser
from vrl_plugins_envs.seeds import WHOLE_NUMBER, check_case_count, fresh_seed, whole_numbers
from vrl_plugins_envs.workers import DriverError, Pool, Worker

DRIVER = Path(__file__).with_name("driver.py")
MAX_SEED = 2**32 - 1
MAX_WORKERS = 4
OLDEST_VERSION = (0, 14)
USUAL_ACTIONS = {"miniwob": ["bid"], "webarena": ["webarena"], "workarena": ["workarena++"]}
OTHER_ACTIONS = ["chat", "infeas", "bid", "nav", "tab"]
NO_TIME_LIMIT = {"episode_max_time": 2**31 - 1}
"""MiniWoB's pages would otherwise end an episode in which the model is slow."""

_RULES = """\
You control a web browser. An observation lists the open tabs, and then the accessibility tree of \
the active one. An element's id, its bid, stands in square brackets before it.
Each action costs one step. Write one call, with plain values and with each bid in quotes:
"""


@attrs.frozen
class Catalogue:
    """The tasks and actions that the interpreter's BrowserGym has for this study."""

    tasks: list[str]
    """Every task of the benchmark."""
    actions: dict[str, str]
    """The description of each action that the Actor may take, by its name."""


@attrs.define(kw_only=True, slots=False)
class BrowserGym(Environment):
    """Any BrowserGym task: MiniWoB, WebArena, WorkArena and others."""

    requires: ClassVar[tuple[str, ...]] = ("PIL",)

    tasks: str | list[str] = attrs.field(metadata=NEUTRAL)
    """Task ids of one benchmark, such as "miniwob.click-button". `*` stands for any text."""
    python: Path | None = attrs.field(default=None, metadata=PROGRAM)
    """The interpreter that has BrowserGym. By default this one."""
    seeds: int | str | list[int | str] = attrs.field(default=0, metadata=NEUTRAL)
    """The seeds of each task, such as "0-9". A case's id is "task/seed"."""
    reset: Literal["fixed", "fresh"] = "fixed"
    """"fixed" gives every trial the case's seed. "fresh" derives a new one for each later trial."""
    actions: list[str] | None = None
    """BrowserGym's action subsets, such as ["bid", "nav"]. By default, the benchmark's usual."""
    sites: list[str] = attrs.field(factory=list)
    """Sites that `goto` may reach, besides those that the task opens, as "http://host:port"."""
    kwargs: dict[str, Any] = attrs.field(factory=dict)
    """Passed to the task, as BrowserGym's `task_kwargs`."""
    screenshots: bool = False
    """Give the Actor a picture of the page with each observation."""
    browser: Path | None = attrs.field(default=None, metadata=PROGRAM)
    """The executable of Chromium. By default, the one that MiniWoB uses, else the download of the
    interpreter's own Playwright."""

    def __attrs_post_init__(self) -> None:
        listed = [self.tasks] if isinstance(self.tasks, str) else self.tasks
        self._patterns = [each.removeprefix("browsergym/") for each in listed]
        benchmarks = {each.partition(".")[0] for each in self._patterns}
        if len(benchmarks) != 1:
            raise ConfigError("tasks: name tasks of one benchmark. Give each its own environment.")
        [self._benchmark] = benchmarks
        self._seeds = whole_numbers("seeds", self.seeds, "a seed")
        if max(self._seeds) > MAX_SEED:
            raise ConfigError(f"seeds: BrowserGym takes seeds up to {MAX_SEED}.")
        for site in self.sites:
            if not site_of(site):
                raise ConfigError(f'sites: write {site!r} like "http://localhost:7770".')
        self._pool = Pool(self.python or Path(sys.executable), DRIVER, _miniwob_pages())

    def check(self) -> None:
        self.cases()
        has_pages = _miniwob_pages() or "MINIWOB_URL" in os.environ or "base_url" in self.kwargs
        if self._benchmark == "miniwob" and not has_pages:
            raise ConfigError(
                "tasks: BrowserGym comes without MiniWoB's pages. Install them beside vrl (pip "
                "install miniwob), or set MINIWOB_URL."
            )
        if self._browser is None:
            with self._pool.checking() as worker:
                if not worker.call("has_own_browser"):
                    raise ConfigError(
                        f"browser: no Chromium was found. Run `{self._pool.python} -m playwright "
                        "install chromium`, or set `browser` or VRL_BROWSER to its path."
                    )

    @functools.cached_property
    def _browser(self) -> str | None:
        found = require_browser(self.browser) if self.browser else find_browser()
        return str(found) if found else None

    @functools.cached_property
    def _catalogue(self) -> Catalogue:
        with self._pool.checking() as worker:
            version = self._pool.versions.get("browsergym-core", "0.0")
            if tuple(map(int, version.split(".")[:2])) < OLDEST_VERSION:
                raise ConfigError(
                    f"python: {self._pool.python} has no BrowserGym 0.14 or newer. Install "
                    f"browsergym-{self._benchmark} in an environment of its own, and set `python`."
                )
            if self._benchmark not in (installed := worker.call("benchmarks")):
                raise ConfigError(
                    f"tasks: {self._pool.python} has no benchmark {self._benchmark!r}. "
                    f"{suggest(self._benchmark, installed)} Or install it there."
                )
            return Catalogue(worker.call("tasks", self._benchmark), self._actions(worker))

    def _actions(self, worker: Worker) -> dict[str, str]:
        subsets = worker.call("action_sets")
        actions: dict[str, str] = {}
        for name in self.actions or USUAL_ACTIONS.get(self._benchmark, OTHER_ACTIONS):
            if name not in subsets:
                raise ConfigError(f"actions: there is no subset {name!r}. {suggest(name, subsets)}")
            actions |= subsets[name]
        return actions

    @property
    def rules(self) -> str:
        lines = [_RULES, *self._catalogue.actions.values()]
        if self.reset == "fresh":
            lines.append("\nEach attempt has a new random seed, so the page and goal may differ.")
        return "\n".join(lines)

    def read(self, text: str) -> list[str]:
        return first_call(text, self._catalogue.actions)

    def cases(self) -> Sequence[Case]:
        tasks: dict[str, None] = {}
        for pattern in self._patterns:
            matching = [
                task for task in self._catalogue.tasks if fnmatch.fnmatchcase(task, pattern)
            ]
            if not matching:
                hint = suggest(pattern, self._catalogue.tasks)
                raise ConfigError(f"tasks: there is no task {pattern!r}. {hint}")
            tasks |= dict.fromkeys(matching)
        check_case_count("seeds", len(tasks) * len(self._seeds))
        return [_case(task, seed) for task in tasks for seed in self._seeds]

    def select(self, ids: Sequence[str]) -> Sequence[Case]:
        known, cases = set(self._catalogue.tasks), []
        for case_id in ids:
            task, _, seed = case_id.rpartition("/")
            if not WHOLE_NUMBER.fullmatch(seed) or int(seed) > MAX_SEED:
                example = self.cases()[0].id
                raise ConfigError(f"there is no case {case_id!r}. Write one like {example!r}.")
            if task not in known:
                raise ConfigError(f"there is no task {task!r}. {suggest(task, known)}")
            cases.append(_case(task, int(seed)))
        return cases

    def describe(self, case: Case) -> str | None:
        if self.reset == "fixed":
            return None
        return f"A web task of the kind {case.task}. Each attempt states its own goal."

    @property
    def shows_pictures(self) -> bool:
        return self.screenshots

    @property
    def max_episodes(self) -> int:  # type: ignore[override]
        """One at a time on live sites, where episodes would see each other's changes."""
        return MAX_WORKERS if self._benchmark == "miniwob" else 1

    @property
    def notes(self) -> Sequence[str]:
        if self._benchmark == "miniwob":
            return ["BrowserGym's MiniWoB counts any positive reward, so some wrong answers pass."]
        return [
            f"The sites of {self._benchmark} are outside the run. What a trial changes there, and "
            "BrowserGym does not undo, is met by later trials of every condition."
        ]

    def provenance(self) -> Mapping[str, str]:
        versions = self._pool.versions_of("browsergym-core", f"browsergym-{self._benchmark}")
        return {"benchmark": self._benchmark, **versions}

    def versions(self) -> Mapping[str, str]:
        return self._pool.versions

    @contextlib.asynccontextmanager
    async def open(self, case: Case, trial: int) -> AsyncIterator[Episode]:
        seed = fresh_seed(case.seed or 0, trial) if self.reset == "fresh" else case.seed
        kwargs = (NO_TIME_LIMIT if self._benchmark == "miniwob" else {}) | self.kwargs
        with self._pool.worker() as worker:
            try:
                first = await worker.ask("reset", case.task, seed, kwargs, self._browser)
            except DriverError as error:
                if "net::ERR_" in str(error):  # Chromium names every network fault so.
                    raise Outage(str(error).partition("\n")[0]) from None
                raise
            try:
                if first["goal_has_image"]:
                    raise ConfigError(
                        f"tasks: the goal of {case.task} holds an image, which the Actor cannot be "
                        "shown. Leave it out."
                    )
                page = Page(**first["page"])
                episode = BrowserGymEpisode(
                    worker, first["goal"], page, self._catalogue.actions, self.sites
                )
                await episode.require_up(page.unanswered)
                yield episode
            finally:
                await worker.ask("close")

    async def close(self) -> None:
        self._pool.close()


def _case(task: str, seed: int) -> Case:
    return Case(f"{task}/{seed}", family=task, task=task, state=f"seed {seed}", seed=seed)


def _miniwob_pages() -> dict[str, str]:
    """Point BrowserGym, which comes without MiniWoB's pages, at those of the `miniwob` package."""
    package = importlib.util.find_spec("miniwob")
    if not (package and package.origin):
        return {}
    return {"MINIWOB_URL": (Path(package.origin).parent / "html" / "miniwob").as_uri() + "/"}
