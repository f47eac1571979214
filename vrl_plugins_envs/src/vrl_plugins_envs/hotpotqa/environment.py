"""The benchmark: its options, its data and its public rules."""

import contextlib
import functools
import json
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

import attrs

from vrl_core import (
    NEUTRAL,
    Archive,
    Case,
    ConfigError,
    Download,
    Environment,
    Episode,
    Example,
    Prompt,
    Step,
    cache_folder,
)
from vrl_plugins_envs.hotpotqa.episode import HotPotQAEpisode
from vrl_plugins_envs.hotpotqa.pages import Paragraphs
from vrl_plugins_envs.hotpotqa.questions import QuestionFile, read_questions
from vrl_plugins_envs.hotpotqa.rate_limit import request_rate

if TYPE_CHECKING:
    from vrl_plugins_envs.hotpotqa.wikipedia import Wikipedia

EXAMPLES = Path(__file__).with_name("examples.json")
_PARQUET = Download(
    "validation-00000-of-00001.parquet",
    tuple(
        f"https://huggingface.co/datasets/hotpotqa/hotpot_qa/resolve/{revision}"
        "/distractor/validation-00000-of-00001.parquet"
        for revision in ("1908d6afbbead072334abe2965f91bd2709910ab", "main")
    ),
    sha256="c20b638ca82b21d04fe12e14ff417ad05153d4d215a65de54497fca4e972f7c6",
    size=27_452_575,
)
_JSON = Download(
    "hotpot_dev_distractor_v1.json",
    ("http://curtis.ml.cmu.edu/datasets/hotpot/hotpot_dev_distractor_v1.json",),
)


@attrs.define(slots=False)
class HotPotQA(Environment):
    """Questions that take two Wikipedia pages to answer. Success is an exact match."""

    data: Path | None = attrs.field(default=None, metadata=NEUTRAL)
    """A question file: the official JSON, Hugging Face's or FlashRAG's copy, or ReAct's list. By
    default, the dev set that `vrl data fetch hotpotqa` downloads."""
    corpus: Literal["paragraphs", "wikipedia"] = "paragraphs"
    """What `Search` reads: the question's own ten paragraphs, or live Wikipedia as in ReAct."""
    api_url: str = "https://en.wikipedia.org/w/api.php"
    """The MediaWiki API that `corpus = "wikipedia"` reads."""
    contact: str = attrs.field(default="", metadata=NEUTRAL)
    """Your e-mail or web address, for the User-Agent header. Wikimedia allows 200 requests a
    minute with one, and 10 without."""
    requests_per_second: float | None = attrs.field(default=None, metadata=NEUTRAL)
    """The most requests to that API in a second. By default, and always on Wikipedia itself, they
    keep within Wikimedia's limit."""

    default_steps: ClassVar[int] = 6
    action_pattern: ClassVar[str] = (
        r"(?:search|lookup|finish)\s*\[(?:(?:[^\[\]]|\[[^\[\]]*\])*\]|.*\])"
    )
    downloads: ClassVar[Mapping[str, Sequence[Download]]] = {
        "dev": (_PARQUET,),
        "dev-json": (_JSON,),
    }

    def __attrs_post_init__(self) -> None:
        if not re.fullmatch(r"https?://[\w\[][^\s?#]*", self.api_url):
            raise ConfigError(
                f"api_url: {self.api_url!r} is not the address of an API. "
                "Write it like https://en.wikipedia.org/w/api.php."
            )
        if not self.contact.isprintable():
            raise ConfigError("contact: it has a control character. Write it on one line.")
        if self.requests_per_second is not None and not self.requests_per_second > 0:
            raise ConfigError("requests_per_second: it must be above 0. Try 3.")
        self._wikipedia: Wikipedia | None = None

    @functools.cached_property
    def _file(self) -> QuestionFile:
        path = self.data or cache_folder("hotpotqa")
        places = [path / each.name for each in (_PARQUET, _JSON)] if path.is_dir() else [path]
        for place in places:
            if place.is_file():
                return read_questions(place, with_context=not self._live)
        raise ConfigError(
            f"data: there is no question file at {path}. "
            "Name one in `data`, or leave `data` out and run `vrl data fetch hotpotqa`."
        )

    @property
    def _live(self) -> bool:
        return self.corpus == "wikipedia"

    @property
    def _rate(self) -> float:
        return request_rate(self.api_url, self.contact, self.requests_per_second)

    @property
    def max_episodes(self) -> int | None:  # type: ignore[override]
        """As many as a minute has requests, so that no step waits past its deadline."""
        return max(1, round(min(60 * self._rate, 10_000))) if self._live else None

    @functools.cached_property
    def rules(self) -> str:
        return Prompt.beside(__file__, "rules.txt").render(live=self._live)

    @functools.cached_property
    def examples(self) -> Sequence[Example]:
        examples = []
        for each in json.loads(EXAMPLES.read_bytes()):
            steps = tuple(Step(**step) for step in each["steps"])
            examples.append(Example(each["question"], each["observation"], steps))
        return tuple(examples)

    @property
    def notes(self) -> Sequence[str]:
        if self._live:
            return (
                f"HotPotQA searched live Wikipedia ({self.api_url}). Its pages have changed since "
                "the questions were written; all conditions saw the copies stored in this run.",
            )
        return (
            "HotPotQA searched each question's own ten paragraphs, not Wikipedia. That is an "
            "easier task than ReAct's and Reflexion's, so scores are not comparable with theirs.",
        )

    @property
    def portable(self) -> bool:
        return not self._live

    def check(self) -> None:
        self.cases()

    def cases(self) -> Sequence[Case]:
        return [Case(name, task=name) for name in self._file.questions]

    def provenance(self) -> Mapping[str, str]:
        return {"questions_sha256": self._file.sha256}

    async def start(self, archive: Archive) -> None:
        if self._live:
            from vrl_plugins_envs.hotpotqa.wikipedia import Wikipedia

            self._wikipedia = Wikipedia(self.api_url, self.contact, self._rate, archive)

    @contextlib.asynccontextmanager
    async def open(self, case: Case, trial: int) -> AsyncIterator[Episode]:
        if self._live and self._wikipedia is None:
            raise RuntimeError("start() has to be awaited before Wikipedia can be searched")
        question = self._file.questions[case.id]
        yield HotPotQAEpisode(question, self._wikipedia or Paragraphs(question.context))

    async def close(self) -> None:
        if self._wikipedia is not None:
            await self._wikipedia.close()
            self._wikipedia = None
