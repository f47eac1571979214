"""Finds the game files of a split and loads them."""

import functools
import hashlib
import json
import re
from pathlib import Path

import attrs

from vrl_core import ConfigError, suggest
from vrl_plugins_envs.alfworld.game import Game, Play

MAX_BYTES = 4 * 2**20
ROOT = "json_2.1.1"
FILE = "game.tw-pddl"
FOLDER_NAME = r"(?!\.)[^/\\:\0]+"
_TEXTS = ("pddl_domain", "grammar", "pddl_problem")


@attrs.frozen
class GameFile:
    game: Game | None
    """None unless the file is marked solvable."""
    sha256: str


@attrs.frozen
class Split:
    data: Path
    name: str

    @property
    def root(self) -> Path:
        return self.data if self.data.name == ROOT else self.data / ROOT

    def check(self) -> None:
        if not self.root.is_dir():
            raise ConfigError(
                f"data: there is no {ROOT} folder in {self.data}. Name the folder that holds it, "
                "or leave `data` out and run `vrl data fetch alfworld`."
            )
        if not (self.root / self.name).is_dir():
            known = [each.name for each in self.root.iterdir() if each.is_dir()]
            raise ConfigError(
                f"split: there is no {self.name!r} in {self.root}. {suggest(self.name, known)}"
            )

    def ids(self) -> list[str]:
        """Return the ids of all its game files, solvable or not."""
        paths = (self.root / self.name).glob(f"*/*/{FILE}")
        return sorted(filter(self.has, ("/".join(path.parts[-4:-1]) for path in paths)))

    def has(self, id: str) -> bool:
        is_id = re.fullmatch(rf"{re.escape(self.name)}/{FOLDER_NAME}/{FOLDER_NAME}", id)
        try:
            return bool(is_id) and self.path(id).is_file()
        except OSError:  # too long for a path
            return False

    def path(self, id: str) -> Path:
        return self.root / id / FILE

    def load(self, id: str) -> GameFile:
        path = self.path(id)
        try:
            with path.open("rb") as file:
                return _parse(file.read(MAX_BYTES + 1))
        except OSError as error:
            raise ConfigError(f"{path}: {error.strerror}. Check that it can be read.") from None
        except ConfigError as error:
            raise ConfigError(
                f"{path}: {error}. Replace the file, or name the other games in `cases`."
            ) from None


@functools.lru_cache(maxsize=256)
def _parse(content: bytes) -> GameFile:
    if len(content) > MAX_BYTES:
        raise ConfigError(f"it is larger than {MAX_BYTES >> 20} MiB")
    try:
        fields = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"it is not JSON ({error})") from None
    if not isinstance(fields, dict):
        raise ConfigError(f"it is not a JSON object with {', '.join(_TEXTS)}")
    sha256 = hashlib.sha256(content).hexdigest()
    if not isinstance(solvable := fields.get("solvable"), bool | None):
        raise ConfigError("solvable: it is neither true nor false")
    if not solvable:
        return GameFile(None, sha256)
    if missing := [key for key in _TEXTS if not isinstance(fields.get(key), str)]:
        raise ConfigError(f"{missing[0]}: it is missing, or is not text")
    play = Play(Game.read(*(fields[key] for key in _TEXTS)))
    _ = play.won, play.admissible()  # This refuses a condition with too many matches now.
    return GameFile(play.game, sha256)
