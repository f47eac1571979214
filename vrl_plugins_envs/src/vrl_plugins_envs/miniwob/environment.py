"""The benchmark as a study sees it: options, cases and rules."""

import contextlib
import math
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, Literal

import attrs

from vrl_core import (
    NEUTRAL,
    PROGRAM,
    Case,
    ConfigError,
    Environment,
    Episode,
    Prompt,
    expand_ids,
    suggest,
)
from vrl_plugins_envs.chromium import require_browser
from vrl_plugins_envs.miniwob import blocks, pages, syntax
from vrl_plugins_envs.miniwob import families as catalogue
from vrl_plugins_envs.miniwob.browser import Browser
from vrl_plugins_envs.miniwob.episode import MiniWoBEpisode
from vrl_plugins_envs.seeds import check_case_count

SEED_STRIDE = 1_000_003
"""What each further trial adds to an episode's seed, as in the paper."""
_EPISODE = re.compile(r"[0-9]{1,15}")  # With more, a seed is not exact as a JavaScript number.


@attrs.define
class MiniWoB(Environment):
    """Small web tasks in a real browser: forms, menus, e-mail, search."""

    requires: ClassVar[tuple[str, ...]] = ("miniwob", "playwright")
    default_steps: ClassVar[int] = 128
    action_pattern: ClassVar[str] = syntax.PATTERN
    max_episodes: ClassVar[int | None] = 128

    families: str | list[str] = attrs.field(default="paper", metadata=NEUTRAL)
    """"paper" for the paper's 64 task families, "all" for the package's tasks, or a list."""
    episodes: int | str | list[int | str] = attrs.field(default="20-29", metadata=NEUTRAL)
    """The episodes of each family, such as "20-29" or [0, 5]. An episode's number is its seed."""
    reset: Literal["fresh", "fixed"] = attrs.field(
        default="fresh", validator=attrs.validators.in_(("fresh", "fixed"))
    )
    """"fresh" makes each trial a new instance of the family, as in the paper. "fixed" repeats the
    first."""
    success: Literal["full", "positive"] = attrs.field(
        default="full", validator=attrs.validators.in_(("full", "positive"))
    )
    """"full" asks for the whole raw reward. "positive" takes any reward above zero, as the paper's
    code does, and so passes some wrong answers."""
    screenshots: bool = False
    """Give the Actor a picture of the page with each observation."""
    browser: Path | None = attrs.field(default=None, metadata=PROGRAM)
    """The executable of Chromium or Chrome. By default `$VRL_BROWSER`, then one on PATH, then
    Playwright's own download."""

    _families: list[str] = attrs.field(init=False, repr=False)
    _episodes: list[int] = attrs.field(init=False, repr=False)
    _selected_families: set[str] = attrs.field(init=False, repr=False)
    """The families of the selected cases, which decide the rules and the notes."""
    _browser: Browser | None = attrs.field(default=None, init=False, repr=False, eq=False)

    def __attrs_post_init__(self) -> None:
        self._families = catalogue.expand(self.families)
        self._episodes = _episode_numbers(self.episodes)
        self._selected_families = set(self._families)
        check_case_count("episodes", len(self._families) * len(self._episodes))

    def check(self) -> None:
        require_browser(self.browser)

    @property
    def rules(self) -> str:
        return Prompt.beside(__file__, "rules.jinja").render(
            fresh=self.reset == "fresh",
            further=not self._selected_families.isdisjoint(catalogue.FURTHER),
            screenshots=self.screenshots,
        )

    def cases(self) -> Sequence[Case]:
        return [_case(family, episode) for family in self._families for episode in self._episodes]

    def select(self, ids: Sequence[str]) -> Sequence[Case]:
        cases = [_case(*_split(each)) for each in ids]
        self._selected_families = {case.family for case in cases if case.family}
        return cases

    def read(self, text: str) -> list[str]:
        return blocks.read(text)

    def describe(self, case: Case) -> str | None:
        return catalogue.describe(_split(case.id)[0]) if self.reset == "fresh" else None

    @property
    def shows_pictures(self) -> bool:
        return self.screenshots

    @property
    def notes(self) -> Sequence[str]:
        notes = []
        if self.success == "positive":
            notes.append("Any positive reward counts as success, so some wrong answers pass.")
        elif graded := ", ".join(sorted(catalogue.GRADED & self._selected_families)):
            notes.append(f"In {graded}, a reward of {catalogue.GRADED_PASS} counts as full.")
        if (unreadable := catalogue.UNREADABLE & self._selected_families) and not self.screenshots:
            notes.append(f"Without screenshots, {' and '.join(sorted(unreadable))} take a guess.")
        return [f"MiniWoB: {note}" for note in notes]

    def provenance(self) -> Mapping[str, str]:
        return {"miniwob pages": pages.digest()}

    @contextlib.asynccontextmanager
    async def open(self, case: Case, trial: int) -> AsyncIterator[Episode]:
        family, episode = _split(case.id)
        seed = episode
        if self.reset == "fresh":
            seed += SEED_STRIDE * (trial - 1)
        self._selected_families.add(
            family
        )  # Through Gymnasium, any case may be opened after any other.
        beyond_paper = family not in catalogue.PAPER
        passing_reward = self._passing_reward(family)
        page = pages.page(family)
        self._browser = self._browser or Browser(require_browser(self.browser))
        async with self._browser.open(page, seed, boxes=beyond_paper) as (tab, start):
            yield MiniWoBEpisode(
                start.task, start.html, tab, page.size, beyond_paper, passing_reward
            )

    async def close(self) -> None:
        browser, self._browser = self._browser, None
        if browser:
            await browser.close()

    def _passing_reward(self, family: str) -> float:
        """Return the least raw reward that is a success."""
        if self.success == "positive":
            return math.nextafter(0, 1)
        return catalogue.GRADED_PASS if family in catalogue.GRADED else 1.0


def _case(family: str, episode: int) -> Case:
    return Case(
        f"{family}/{episode}", family, task=family, state=f"episode {episode}", seed=episode
    )


def _split(case_id: str) -> tuple[str, int]:
    family, _, episode = case_id.partition("/")
    if not _EPISODE.fullmatch(episode):
        raise ConfigError(f"there is no case {case_id!r}. Write one like 'click-button/20'.")
    if family not in catalogue.ALL:
        raise ConfigError(f"there is no case {case_id!r}. {suggest(family, catalogue.ALL)}")
    return family, int(episode)


def _episode_numbers(spec: int | str | list[int | str]) -> list[int]:
    try:
        names = expand_ids(spec)
    except ConfigError as error:
        raise ConfigError(f"episodes: {error}") from None
    if not names:
        raise ConfigError('episodes: there are none. Write them like "20-29" or [0, 5].')
    for name in names:
        if not _EPISODE.fullmatch(name):
            raise ConfigError(
                f"episodes: {name!r} is not a whole number of up to 15 digits. "
                'Write them like "20-29" or [0, 5].'
            )
    return list(dict.fromkeys(map(int, names)))
