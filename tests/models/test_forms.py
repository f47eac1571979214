"""What vrl adds to a request is adapted once to a server that refuses it."""

import pytest

from tests.loopback import Error, Loopback
from tests.models.servers import play, solve, solved, used, wander
from vrl_core import ConfigError, Memory, report
from vrl_plugins_models.openai import OpenAI
from vrl_plugins_updates.reflexion import Reflexion

ONE_AT_A_TIME = {"concurrency": 1}


def has_system(request):
    return request.messages[0][0] == "system"


REFUSED_FORMS = {
    "dashscope": (lambda r: r.limit > 8192, Error(400, "Range of max_tokens should be [1, 8192]")),
    "groq": (
        lambda r: len(r.text) // 4 + r.limit > 8000,
        Error(413, "Request too large for m on tokens per minute (TPM)", "rate_limit_exceeded"),
    ),
    "unseen": (lambda r: r.limit > 2000, Error(422, "Unzulässiger Wert.")),
    "gemma": (has_system, Error(400, "System role not supported")),
    "gemma-on-llama-cpp": (has_system, Error(500, "Vorlage: Fehler")),
    "both": (lambda r: has_system(r) or r.limit > 4096, Error(400, "No.")),
}


@pytest.mark.parametrize("name", REFUSED_FORMS)
def test_a_refused_addition_is_adapted_once_and_remembered(tmp_path, name):
    refuses, error = REFUSED_FORMS[name]
    with Loopback(lambda request: error if refuses(request) else solve(request)) as server:
        assert play(server, tmp_path, environment={"rooms": 40}, limits=ONE_AT_A_TIME).complete
        assert server.count - len(server.answered) < 20
        sent = server.count
        assert play(server, tmp_path, environment={"rooms": 50}).complete
        assert server.count == sent + 10
    assert all(solved(tmp_path).values())
    assert "`open N`" in server.requests[-1].text
    assert "models.m: its server" in report(tmp_path).render()


def context_of(size, answer):
    def within(request):
        if len(request.text) // 4 + request.limit <= size:
            return answer(request)
        return Error(400, f"This model's maximum context length is {size} tokens.")

    return within


def test_room_for_thinking_gives_way_to_a_growing_prompt_before_it_overflows(tmp_path):
    with Loopback(context_of(2600, wander)) as server:
        assert play(server, tmp_path, environment={"rooms": 1, "steps": 60}).complete
    assert [call["stop_reason"] for call in used(tmp_path)][-2:] == ["end", "overflow"]
    limits = [request.limit for request in server.answered if "room 0" in request.text]
    assert (limits[0], limits[-1]) == (2048, 1024)


def test_max_tokens_may_be_changed_on_our_advice_and_the_report_says_so(tmp_path):
    most = 50_000

    def answer(request):
        return solve(request) if request.limit <= most else Error(400, "max_tokens is too large")

    with Loopback(answer) as server:
        play(server, tmp_path, model={"max_tokens": 20_000})
        more = {"environment": {"rooms": 8}}
        with pytest.raises(ConfigError, match="max_tokens was 20000"):
            play(server, tmp_path, model={"max_tokens": 4000}, **more)
        most = 4096
        assert "max_tokens" in play(server, tmp_path, model={"max_tokens": 20_000}, **more).stopped
        assert play(server, tmp_path, model={"max_tokens": 4000}, **more).complete
        with pytest.raises(ConfigError, match="max_tokens was 4000"):
            play(server, tmp_path, model={"max_tokens": 3000}, **more)
    assert "max_tokens was 20000, and is now 4000" in " ".join(report(tmp_path).render().split())


def test_a_limit_that_leaves_room_for_no_prompt_is_not_an_overflow(tmp_path):
    with Loopback(context_of(4096, solve)) as server:
        assert (
            "Check the option max_tokens"
            in play(server, tmp_path, model={"max_tokens": 8000}).stopped
        )
        assert not solved(tmp_path)
        assert play(server, tmp_path, model={"max_tokens": 1000}).complete


def test_a_model_that_the_server_sends_to_the_responses_api_goes_there(tmp_path):
    moved = Error(404, "This model is only supported in v1/responses.")
    with Loopback(lambda r: solve(r) if r.api == "responses" else moved) as server:
        assert play(server, tmp_path, limits=ONE_AT_A_TIME).complete
    assert [request.api for request in server.requests] == ["openai", *["responses"] * 4]


def test_a_memory_in_ones_own_loop_fits_a_small_context():
    with Loopback(context_of(4096, lambda _: "Try door 2.")) as server:
        model = OpenAI(model="m", base_url=server.url)
        with Memory(Reflexion(), model, task="Find the prize.") as memory:
            assert "door 2" in memory.failed("Doors.", [("open 1", "A wall.")])
