"""One attempt at a question."""

import re
from collections.abc import Iterator

from vrl_core import Episode, StepResult
from vrl_plugins_envs.hotpotqa.pages import Corpus, Miss, Page, tidy
from vrl_plugins_envs.hotpotqa.questions import Question
from vrl_plugins_envs.hotpotqa.scoring import exact_match, f1

OPENING_SENTENCES = 5
MAX_QUERY = 300
_ACTION = re.compile(r"(search|lookup|finish)\s*\[(.*)\]", re.IGNORECASE | re.DOTALL)
_QUOTED = re.compile("[\"'“‘](.+)[\"'”’]")


class HotPotQAEpisode(Episode):
    def __init__(self, question: Question, corpus: Corpus) -> None:
        self.task = question.text
        self.observation = "Nothing has been searched yet."
        self._answer = question.answer
        self._answered = False
        self._corpus = corpus
        self._page: Page | None = None
        self._keyword: str | None = None
        self._results: Iterator[str] = iter(())

    async def step(self, action: str) -> StepResult:
        if self._answered:
            return StepResult("The question has been answered.", done=True, valid=False)
        if not (match := _ACTION.fullmatch(action.strip())):
            return _reject("Write one of Search[title], Lookup[keyword] and Finish[answer].")
        verb, argument = match[1].lower(), match[2]
        if verb == "finish":
            return self._finish(argument)
        query = tidy(argument)
        if not 0 < len(query) <= MAX_QUERY:
            return _reject(f"Put from 1 to {MAX_QUERY} characters between the brackets.")
        return self._lookup(query) if verb == "lookup" else await self._search(query)

    async def _search(self, query: str) -> StepResult:
        found = await self._corpus.search(query)
        if isinstance(found, Miss):
            similar = ", ".join(f"[{title}]" for title in found.similar) or "none"
            return _show(f"Could not find [{query}]. Similar titles: {similar}.")
        self._page, self._keyword = found, None
        opening = found.sentences[:OPENING_SENTENCES]
        extent = f"{len(opening)} of {len(found.sentences)} sentences"
        return _show(" ".join([f"[{found.title}] ({extent})", *opening]))

    def _lookup(self, query: str) -> StepResult:
        if self._page is None:
            return _reject("Lookup reads the open page, and none is open. Use Search first.")
        quoted = _QUOTED.fullmatch(query)
        keyword = (quoted[1] if quoted else query).casefold()
        if keyword != self._keyword:
            found = [each for each in self._page.sentences if keyword in each.casefold()]
            self._keyword = keyword
            self._results = (
                f"(Result {number} / {len(found)}) {sentence}"
                for number, sentence in enumerate(found, 1)
            )
        return _show(next(self._results, f"No more results in [{self._page.title}]."))

    def _finish(self, answer: str) -> StepResult:
        self._answered = True
        right = exact_match(answer, self._answer)
        return StepResult(
            f"The answer is {'correct' if right else 'wrong'}.",
            done=True,
            success=right,
            reward=float(right),
            scores={"f1": f1(answer, self._answer)},
        )


def _show(observation: str, *, valid: bool = True) -> StepResult:
    # A trial that ends here gave no answer. That is an F1 of 0, not a missing one.
    return StepResult(observation, valid=valid, scores={"f1": 0.0})


def _reject(hint: str) -> StepResult:
    return _show(f"Invalid action. {hint}", valid=False)
