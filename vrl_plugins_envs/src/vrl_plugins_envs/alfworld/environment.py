"""The benchmark: its options, its cases and its rules."""

import contextlib
import functools
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

import attrs

from vrl_core import (
    NEUTRAL,
    Case,
    ConfigError,
    Download,
    Environment,
    Episode,
    Example,
    Halt,
    Prompt,
    cache_folder,
    suggest,
)
from vrl_plugins_envs.alfworld.episode import ALFWorldEpisode
from vrl_plugins_envs.alfworld.examples import examples_like
from vrl_plugins_envs.alfworld.files import FILE, FOLDER_NAME, Split
from vrl_plugins_envs.alfworld.game import REJECTION, Game, Play
from vrl_plugins_envs.alfworld.replies import read_command


def _release(tag: str, name: str) -> tuple[Download]:
    url = f"https://github.com/alfworld/alfworld/releases/download/{tag}/{name}"
    return (Download(name, (url,), unpack=True),)


@attrs.define(slots=False)
class ALFWorld(Environment):
    """Household tasks in a text game. Success is the game's own `won`."""

    data: Path | None = attrs.field(default=None, metadata=NEUTRAL)
    """The folder that holds json_2.1.1. By default, where `vrl data fetch alfworld` puts it."""
    split: str = attrs.field(default="valid_unseen", metadata=NEUTRAL)
    """A folder in json_2.1.1: `valid_unseen` (134 games), `valid_seen` (140) or `train`."""
    show_admissible: bool = False
    """End each observation with the admissible commands. ReAct and Reflexion did not."""

    default_steps: ClassVar[int] = 49
    downloads: ClassVar[Mapping[str, Sequence[Download]]] = {
        "2.1.3": _release("0.4.2", "json_2.1.3_tw-pddl.zip"),
        "2.1.2": _release("0.4.0", "json_2.1.2_tw-pddl.zip"),
        "2.1.1": _release("0.2.2", "json_2.1.1_tw-pddl.zip"),
    }

    def __attrs_post_init__(self) -> None:
        if not re.fullmatch(FOLDER_NAME, self.split):
            raise ConfigError(f"split: {self.split!r} is not a folder's name. Try 'valid_unseen'.")
        self._hashes: dict[str, str] = {}
        self._first: tuple[str, Game] | None = None
        """The id and the game of the first case that was loaded."""

    @functools.cached_property
    def _files(self) -> Split:
        files = Split(Path(self.data or cache_folder("alfworld")), self.split)
        files.check()
        return files

    @property
    def _first_game(self) -> Game:
        """The first game that was loaded. The rules and the examples follow its wording."""
        if self._first is None:
            for id in self._files.ids():
                if self._load_case(id):
                    break
        if self._first is None:
            raise self._no_games()
        return self._first[1]

    @property
    def rules(self) -> str:
        return Prompt.beside(__file__, "rules.txt").render(
            forms=self._first_game.forms, rejection=REJECTION, show_admissible=self.show_admissible
        )

    @functools.cached_property
    def examples(self) -> Sequence[Example]:
        return examples_like(self._first_game)

    @property
    def notes(self) -> Sequence[str]:
        notes = [
            "ALFWorld's games share few rooms (four in valid_unseen). Intervals take each game as "
            "a unit, so they speak of such tasks in those rooms, not of new rooms."
        ]
        if placing := self._first_game.forms.get("putobject"):
            notes.append(f"These ALFWorld games place objects with `{placing}`.")
        if self.show_admissible:
            notes.append("The Actor saw the admissible commands, unlike ReAct's and Reflexion's.")
        return notes

    def check(self) -> None:
        self._files.check()

    def cases(self) -> Sequence[Case]:
        if cases := list(filter(None, map(self._load_case, self._files.ids()))):
            return cases
        raise self._no_games()

    def select(self, ids: Sequence[str]) -> Sequence[Case]:
        return list(map(self._named_case, ids))

    def provenance(self) -> Mapping[str, str]:
        if not self._hashes:
            self.cases()
        return dict(self._hashes)

    def read(self, text: str) -> list[str]:
        return read_command(text, [command for command, _ in self._first_game.commands])

    @contextlib.asynccontextmanager
    async def open(self, case: Case, trial: int) -> AsyncIterator[Episode]:
        try:
            file = self._files.load(case.id)
        except ConfigError as error:
            raise Halt(str(error)) from None
        if file.game is None or case.state not in (None, file.sha256):
            raise Halt(f"{self._files.path(case.id)} has changed. Put it back, and run again.")
        yield ALFWorldEpisode(Play(file.game), self.show_admissible)

    def _load_case(self, id: str) -> Case | None:
        """Load a game and return its case, or None if it is not marked solvable.

        A game that cannot be played is refused here, before the study starts.
        """
        file = self._files.load(id)
        if file.game is None:
            return None
        if self._first is None:
            self._first = (id, file.game)
        first_id, first = self._first
        if unshared := set(file.game.forms.values()) ^ set(first.forms.values()):
            raise ConfigError(
                f"data: only one of {self._files.path(first_id)} and {self._files.path(id)} has "
                f"the command {min(unshared)!r}. "
                "Keep each release of the games in a folder of its own."
            )
        self._hashes[id] = file.sha256
        task_type = id.split("/")[1].partition("-")[0]
        return Case(id, task=task_type, state=file.sha256)

    def _named_case(self, id: str) -> Case:
        if not self._files.has(id):
            other = id.partition("/")[0]
            if re.fullmatch(FOLDER_NAME, other) and Split(self._files.data, other).has(id):
                raise ConfigError(f"{id!r} is not in {self.split}. Set split = {other!r}.")
            raise ConfigError(f"there is no case {id!r}. {suggest(id, self._files.ids())}")
        if case := self._load_case(id):
            return case
        raise ConfigError(f"{self._files.path(id)} is not marked solvable. Leave this case out.")

    def _no_games(self) -> ConfigError:
        return ConfigError(
            f"data: {self._files.root / self.split} has no <task>/<trial>/{FILE} that is marked "
            "solvable. Leave `data` out and run `vrl data fetch alfworld`."
        )
