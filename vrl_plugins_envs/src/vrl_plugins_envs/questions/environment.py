"""The environment: its options, its cases and its public rules."""

import contextlib
import functools
import hashlib
import importlib.metadata
import logging
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

import attrs

from vrl_core import (
    NEUTRAL,
    Archive,
    Case,
    ConfigError,
    Environment,
    Episode,
    Outage,
    Prompt,
    Table,
    read_table,
    suggest,
)
from vrl_plugins_envs.questions import scorers
from vrl_plugins_envs.questions.cells import text_of
from vrl_plugins_envs.questions.choices import AnswerIs
from vrl_plugins_envs.questions.episode import QuestionEpisode
from vrl_plugins_envs.questions.files import Layout, Question, QuestionFile, read_questions
from vrl_plugins_envs.questions.processes import ScoringPool, Verdict
from vrl_plugins_envs.questions.syntax import find_action

MAX_MB = 1000
BuiltIn = Literal["exact", "number", "math", "choice"]
_BUILT_IN = ("exact", "number", "math", "choice")
_log = logging.getLogger(__name__)


@attrs.define(slots=False)
class Questions(Environment):
    """Your own questions, from a file. The Actor answers each with `Finish[answer]`."""

    data: Path = attrs.field(metadata=NEUTRAL)
    """A CSV, JSON, JSON Lines or parquet file with a row for each question."""
    question: str = "question"
    """The column of questions. Column names match in any letter case."""
    answer: str = "answer"
    """The column of right answers."""
    id: str | None = None
    """The column of case ids: by default `id`, if there is one. Otherwise, or with `""`, an id is
    a digest of the question."""
    family: str | None = None
    """The column that groups the questions: by default `family`, if there is one."""
    choices: str | list[str] | None = None
    """The column that lists a question's choices, or a list with a column for each choice: by
    default `choices`, if there is one."""
    scorer: BuiltIn | Path = "exact"
    """How an answer is judged. `"scorer.py:function"` names a function of your own."""
    instructions: str = ""
    """Text that is added to the rules, such as the form that answers take."""
    tolerance: float = attrs.field(default=0.0, validator=attrs.validators.ge(0))
    """The relative error that the scorer `number` allows."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of the answers, where the file leaves it in doubt."""
    answer_is: AnswerIs | None = None
    """How the answer column names the right choice, where the file leaves it in doubt. An index
    counts from 0, and a position from 1."""
    scorer_seconds: float = attrs.field(default=10.0, validator=attrs.validators.gt(0))
    """The CPU time that `math` or your own scorer gets for one answer, which is wrong after it."""

    default_steps: ClassVar[int] = 1

    def __attrs_post_init__(self) -> None:
        name = Path(self.scorer).name
        if self.scorer not in _BUILT_IN and ".py:" not in name:
            raise ConfigError(
                f"scorer: there is no scorer {name!r}. {suggest(name, _BUILT_IN)} "
                'Name one of your own as "scorer.py:function".'
            )
        if self.tolerance and self.scorer != "number":
            raise ConfigError('tolerance: it works with scorer = "number" alone. Set that too.')
        self._pool: ScoringPool | None = None
        self._has_warned = False

    @functools.cached_property
    def _file(self) -> QuestionFile:
        return read_questions(self._table, self._layout)

    @functools.cached_property
    def _table(self) -> Table:
        return read_table(self.data, [self.question, self.answer], most_mb=MAX_MB)

    @functools.cached_property
    def _layout(self) -> Layout:
        def column(option: Any, usual: str) -> Any:
            return usual if option is None and self._table.has(usual) else option

        choices = column(self.choices, "choices")
        scorer = str(self.scorer) if self.scorer in _BUILT_IN else "own"
        return Layout(
            question=self.question,
            answer=self.answer,
            id=column(self.id, "id"),
            family=column(self.family, "family"),
            choices=choices,
            # A model that is shown lettered choices answers with a letter.
            scorer="choice" if choices and scorer != "own" else scorer,
            decimal=self.decimal,
            answer_is=self.answer_is,
        )

    @functools.cached_property
    def rules(self) -> str:
        template = Prompt.beside(__file__, "rules.txt")
        return template.render(scorer=self._layout.scorer, instructions=self.instructions)

    @property
    def notes(self) -> Sequence[str]:
        return self._file.notes

    @property
    def portable(self) -> bool:
        return self._layout.scorer != "own"

    def read(self, text: str) -> list[str]:
        action = find_action(text)
        return [action] if action else []

    def check(self) -> None:
        self.cases()
        self.provenance()

    def cases(self) -> Sequence[Case]:
        return [
            Case(each.id, each.family, state=each.digest) for each in self._file.questions.values()
        ]

    def provenance(self) -> Mapping[str, str]:
        found = {"questions_sha256": self._table.sha256}
        if self._layout.scorer == "math":
            found |= {package: _version_for_maths(package) for package in ("math-verify", "pint")}
        for name, source in self._scorer_sources.items():
            found[f"{name} sha256"] = hashlib.sha256(source.encode()).hexdigest()
        return found

    @functools.cached_property
    def _scorer_sources(self) -> dict[str, str]:
        """Try the user's scorer before any money is spent, and return its files by name."""
        if self._layout.scorer != "own":
            return {}
        question = next(iter(self._file.questions.values()))
        (expected,) = question.answers
        with contextlib.closing(ScoringPool(str(self.scorer), self.scorer_seconds)) as pool:
            try:
                verdict = pool.judge_now(text_of(expected), expected, self._row(question))
            except Outage as error:
                raise ConfigError(f"scorer: {error}") from None
        if verdict.unscored:
            raise ConfigError(
                f"scorer: it failed on the right answer of {self._table.place(question.row)}. "
                f"It is called as function(answer, expected).\n{verdict.unscored}"
            )
        folder = Path(pool.files[0]).parent
        return {
            Path(file).relative_to(folder).as_posix(): Path(file).read_text("utf-8", "replace")
            for file in pool.files
        }

    async def start(self, archive: Archive) -> None:
        for name, source in self._scorer_sources.items():
            await archive.keep(f"scorer/{name}", functools.partial(_as_fetched, source))

    @contextlib.asynccontextmanager
    async def open(self, case: Case, trial: int) -> AsyncIterator[Episode]:
        may_go_unscored = self._layout.scorer in ("math", "own")
        yield QuestionEpisode(self._file.questions[case.id], self._judge, may_go_unscored)

    async def _judge(self, answer: str, question: Question) -> Verdict:
        verdict = Verdict(False)
        for expected in question.answers:
            verdict = await self._compare(answer, expected, question)
            if verdict.right:
                break
        if verdict.unscored and not self._has_warned:
            self._has_warned = True
            _log.warning(
                "An answer to %s could not be scored, and counts as wrong. The report's score "
                "`unscored` is the share of cases that end so. The cause: %s",
                question.id,
                verdict.unscored,
            )
        return verdict

    async def _compare(self, answer: str, expected: Any, question: Question) -> Verdict:
        match self._layout.scorer:
            case "exact":
                return Verdict(scorers.same_text(answer, expected))
            case "number":
                return Verdict(scorers.same_number(answer, expected, self.tolerance))
            case "choice":
                return Verdict(scorers.same_choice(answer, expected, question.choices))
        self._pool = self._pool or ScoringPool(str(self.scorer), self.scorer_seconds)
        return await self._pool.judge(answer.strip(), expected, self._row(question))

    def _row(self, question: Question) -> dict[str, Any]:
        return dict(zip(self._table.names, self._table.rows[question.row], strict=True))

    async def close(self) -> None:
        if self._pool:
            self._pool.close()
            self._pool = None


async def _as_fetched(text: str) -> str:
    return text


def _version_for_maths(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        raise ConfigError(
            f'scorer: "math" needs {package}. Install it: '
            'pip install "math-verify[antlr4_13_2]" pint'
        ) from None
