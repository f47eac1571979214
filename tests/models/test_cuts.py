"""A low token count ends no trial. A cut that control questions confirm stops the run."""

import math
import re

import pytest

from tests.loopback import Answer, Call, Error, Loopback, Raw
from tests.models.servers import controls, play, used, wander
from tests.studies import trials

LONG_WALK = {"rooms": 2, "steps": 30}


def by_length(text):
    return len(text) // 4


def by_pieces(text):
    return len(re.findall(r"\w{1,6}|\S", text))


def without_oldest(messages):
    """As Ollama does."""
    return [messages[0], *messages[2:]]


def without_middle(messages):
    return [*messages[:2], *messages[3:]]


def shared_start(text, other):
    return text[: next((i for i, c in enumerate(text) if other[i : i + 1] != c), len(text))]


class Server:
    """It fits a prompt into its context, and may leave what it has cached out of the count."""

    def __init__(self, context, drop=None, *, count=by_length, hides_cached=False):
        self.context, self.drop, self.count, self.hides_cached = context, drop, count, hides_cached
        self.seen = []

    def __call__(self, request):
        messages = [text for _, text in request.messages]
        while self.drop and len(messages) > 3 and self.count("\n".join(messages)) > self.context:
            messages = self.drop(messages)
        text = "\n".join(messages)
        tokens = min(self.context, self.count(text))
        was_cut = tokens < self.count(request.text)
        if self.hides_cached:
            cached = max((shared_start(text, old) for old in self.seen), key=len, default="")
            tokens = max(1, tokens - self.count(cached))
            self.seen.append(text)
        return Answer("Action: open 9" if was_cut else wander(request), input_tokens=tokens)


@pytest.mark.parametrize(
    ("context", "count", "hides_cached"),
    [(700, by_length, False), (700, by_pieces, False), (1024, by_pieces, True)],
)
@pytest.mark.parametrize("drop", [None, without_oldest, without_middle])
def test_a_cut_stops_the_run_before_a_trial_is_scored(tmp_path, context, drop, count, hides_cached):
    with Loopback(Server(context, drop, count=count, hides_cached=hides_cached)) as server:
        assert "OLLAMA_CONTEXT_LENGTH" in play(server, tmp_path, environment=LONG_WALK).stopped
        assert not trials(tmp_path)
        # The first few tokens that are lost can hide among those of text that is denser than usual.
        unnoticed = LONG_WALK["rooms"] if (drop, count) == (None, by_pieces) else 0
        assert sum("open 9" in call["reply"] for call in used(tmp_path)) <= unnoticed
        server.answer = Server(math.inf, count=count)
        assert play(server, tmp_path, environment=LONG_WALK).complete


def test_resuming_on_the_same_server_lets_no_cut_prompt_through(tmp_path):
    with Loopback(Server(700, without_oldest)) as server:
        for _ in range(3):
            assert "drops part" in play(server, tmp_path, environment=LONG_WALK).stopped
    assert not any("open 9" in call["reply"] for call in used(tmp_path))


def test_a_cut_in_the_first_call_of_a_resume_is_found(tmp_path):
    cutting = Server(700, without_oldest)

    def until_the_cut(request):
        answer = cutting(request)
        return Error(401) if "open 9" in answer.text else answer

    with Loopback(until_the_cut) as server:
        assert "401" in play(server, tmp_path, environment=LONG_WALK).stopped
        server.answer = cutting
        assert "drops part" in play(server, tmp_path, environment=LONG_WALK).stopped
    assert not any("open 9" in call["reply"] for call in used(tmp_path))


@pytest.mark.parametrize("failure", [Error(500, "Zu lang."), Raw("Too large", 413, "text/html")])
def test_a_limit_that_only_our_own_longer_prompt_meets_stops_nothing(tmp_path, failure):
    def answer(request):
        if len(request.text) > 1.4 * len(server.requests[0].text):
            return failure
        looks_cut = server.count == 1
        return Answer(wander(request), input_tokens=256 if looks_cut else None)

    with Loopback(answer) as server:
        assert play(server, tmp_path, environment={"rooms": 1, "steps": 1}).complete
    assert {call["stop_reason"] for call in used(tmp_path)} == {"end"}
    assert any(request.answer is failure for request in server.requests)


def test_a_template_that_leaves_out_the_text_of_tool_calls_cuts_nothing(tmp_path):
    def answer(request):
        shown = "".join(text for role, text in request.messages if role != "assistant")
        calls = [Call(next(iter(request.tools)), {"action": "look"})]
        return Answer("I will look. " * 20, tool_calls=calls, input_tokens=len(shown) // 4)

    with Loopback(answer) as server:
        conditions, environment = {"retry": {"actor": "tools"}}, {"rooms": 1, "steps": 6}
        assert play(server, tmp_path, conditions=conditions, environment=environment).complete
    assert controls(tmp_path)


def test_a_first_prompt_that_is_cut_is_found(tmp_path):
    with Loopback(Server(256)) as server:
        result = play(server, tmp_path, conditions={"retry": {}}, environment={"doors": 10**900})
    assert "drops part of a prompt" in result.stopped
    assert not used(tmp_path)


@pytest.mark.parametrize(
    ("answer", "most_controls"),
    [
        (lambda: Server(math.inf), 0),
        (lambda: Server(math.inf, count=by_pieces), 20),
        (lambda: Server(math.inf, hides_cached=True), 30),
        (lambda: Server(2400, without_oldest, hides_cached=True), 30),
        (lambda: lambda request: Answer(wander(request), input_tokens=100), 0),
        (lambda: lambda request: Answer(wander(request), input_tokens=1024), 2),
        (lambda: lambda request: Answer(wander(request), usage=False), 0),
    ],
    ids=["sound", "uneven", "cached", "cached-near-limit", "constant", "context", "silent"],
)
def test_caches_and_placeholders_are_no_cut_and_cost_few_controls(tmp_path, answer, most_controls):
    with Loopback(answer()) as server:
        assert play(server, tmp_path, environment=LONG_WALK).complete
    assert [len(trial["steps"]) for trial in trials(tmp_path)] == [30, 30]
    assert len(controls(tmp_path)) <= most_controls
