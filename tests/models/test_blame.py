"""A failure of one prompt is an outcome. A failure of every prompt scores nothing."""

import random

import attrs
import pytest

from tests.loopback import Answer, Error, Loopback, Raw
from tests.models.servers import answered, controls, play, solve, solved, used, wander
from tests.streams.studies import reported
from tests.studies import calls, is_actors, prompt, run, served_by, study, trials
from vrl_core import CrossTaskMemory, CrossTrialUpdate, Halt, Reply, report

ONE_STEP = {"rooms": 4, "steps": 1}
ALL_BUT_ONE = {"0": True, "1": True, "2": False, "3": True}


def finished(reason, **choice):
    return Raw({"choices": [{"finish_reason": reason, **choice}]})


FAILURES = {
    "gpt-5": (
        Error(
            400, "Could not finish the message because max_tokens or model output limit was reached"
        ),
        "length",
    ),
    "together": (Error(400, "`inputs` tokens + `max_new_tokens` must be <= 4097"), "overflow"),
    "tgi": (Raw({"error": "`inputs` tokens + `max_new_tokens` must be <= 4096"}, 422), "overflow"),
    "sglang": (
        Error(400, "Input length (9000 tokens) exceeds the maximum allowed length"),
        "overflow",
    ),
    "lm-studio": (
        Raw({"error": "loaded with context length of only 4096 tokens"}, 400),
        "overflow",
    ),
    "ollama": (Error(400, "the prompt is longer than the context length"), "overflow"),
    "dashscope": (Error(400, "Inappropriate input.", "data_inspection_failed"), "refusal"),
    "gemini": (finished("content_filter: PROHIBITED_CONTENT"), "refusal"),
    "gemini-safety": (finished("SAFETY"), "refusal"),
    "mistral": (Answer("Thought: I", stop="model_length"), "length"),
    "groq": (
        Error(400, "Tool choice is none, but it called a tool", "tool_use_failed"),
        "rejected",
    ),
    "ollama-gpt-oss": (Error(500, "error parsing tool call"), "rejected"),
    "unseen-400": (Error(400, "Die Eingabe gefällt uns nicht.", "E4711"), "rejected"),
    "unseen-403": (Raw("<h1>Blocked by rule 7</h1>", 403, "text/html"), "rejected"),
    "unseen-413": (Error(413, "Zu viel."), "rejected"),
    "unseen-451": (Error(451, "Not here."), "rejected"),
    "uncaught": (Raw("Internal Server Error", 500, "text/plain"), "rejected"),
    "unseen-507": (Error(507, "Kein Platz."), "rejected"),
    "unseen-502": (Error(502, "The upstream said no."), "rejected"),
    "unseen-finish": (Answer("Action: open 1", stop="guardrail_intervened"), "rejected"),
    "no-finish": (Answer(None, stop=None), "rejected"),
    "no-choices": (Raw({"choices": []}), "rejected"),
    "empty": (Answer(""), "empty"),
    "no-token": (Answer(None, output_tokens=0), "empty"),
}
OF_A_SERVER = {name: failure for name, (failure, _) in FAILURES.items() if name != "mistral"} | {
    "suspended": Error(403, "This account was flagged and is suspended.", "policy_violation"),
    "filter-down": Error(400, "The filter is unavailable.", "content_filter"),
    "no-room": Answer("", stop="length"),
    "proxy": Raw("Request Entity Too Large", 413, "text/html"),
}


def on_room_2(failure):
    return lambda request: failure if "room 2." in request.text else solve(request)


@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_of_one_prompt_is_an_outcome(tmp_path, name):
    failure, stop_reason = FAILURES[name]
    with Loopback(on_room_2(failure)) as server:
        assert play(server, tmp_path, environment=ONE_STEP).complete
        sent = server.count
        assert play(server, tmp_path, environment=ONE_STEP).complete
        assert server.count == sent
    assert solved(tmp_path) == ALL_BUT_ONE
    assert [call["stop_reason"] for call in used(tmp_path) if call["case"] == "2"] == [stop_reason]


@pytest.mark.parametrize("model", [{"plugin": "anthropic"}, {"api": "responses"}], ids=str)
@pytest.mark.parametrize("name", ["unseen-400", "ollama-gpt-oss", "unseen-finish"])
def test_so_it_is_in_the_other_apis(tmp_path, model, name):
    with Loopback(on_room_2(FAILURES[name][0])) as server:
        assert play(server, tmp_path, model=model, environment=ONE_STEP).complete
    assert solved(tmp_path) == ALL_BUT_ONE
    assert "rejected" in report(tmp_path).render()


@pytest.mark.parametrize("name", OF_A_SERVER)
def test_a_failure_of_every_prompt_scores_nothing(tmp_path, name):
    with Loopback(lambda _: OF_A_SERVER[name]) as server:
        assert play(server, tmp_path, environment=ONE_STEP).stopped
    assert not trials(tmp_path)


@pytest.mark.parametrize(("length", "concurrency"), [(3, 1), (12, 8)])
@pytest.mark.parametrize("name", ["no-finish", "empty", "gemini", "suspended", "ollama", "groq"])
def test_a_spell_of_failures_leaves_no_mark(tmp_path, name, length, concurrency):
    def answer(request):
        return OF_A_SERVER[name] if 8 < server.count <= 8 + length else solve(request)

    options = {"environment": {"rooms": 20, "steps": 1}, "limits": {"concurrency": concurrency}}
    with Loopback(answer) as server:
        assert any(play(server, tmp_path, **options).complete for _ in range(5))
    assert list(solved(tmp_path).values()) == [True] * 20


@pytest.mark.parametrize("name", ["unseen-400", "ollama-gpt-oss", "no-token"])
def test_a_server_that_fails_at_random_is_not_taken_for_bad_prompts(tmp_path, name):
    dice = random.Random(0)
    with Loopback(lambda r: OF_A_SERVER[name] if dice.random() < 0.3 else solve(r)) as server:
        options = {"environment": {"rooms": 60, "steps": 1}}
        assert any(play(server, tmp_path, **options).complete for _ in range(5))
    assert all(solved(tmp_path).values())
    assert "room for thinking" not in report(tmp_path).render()


@pytest.mark.parametrize("episodes", [1, 4])
@pytest.mark.parametrize("blocked", ["`open N`", "You see doors"], ids=["rules", "observation"])
def test_a_failure_of_all_of_a_studys_prompts_is_no_outcome(tmp_path, blocked, episodes):
    with Loopback(lambda r: Error(400, "Nein.") if blocked in r.text else "OK") as server:
        assert "Nein." in play(server, tmp_path, limits={"episodes": episodes}).stopped
        assert not trials(tmp_path)
        server.answer = solve
        assert play(server, tmp_path).complete
    assert all(solved(tmp_path).values())


def advise_or_wander(request):
    return wander(request) if is_actors(request) else "Mind the gap."


@pytest.mark.parametrize("name", ["unseen-400", "dashscope"])
@pytest.mark.parametrize(
    ("is_blocked", "named"),
    [
        (lambda request: "doors 1 to 5" in request.text, "in environments.hall failed"),
        (lambda request: "Mind the gap." in request.text, "Actor of conditions.reflexion"),
        (lambda request: not is_actors(request) and "room" in request.text, "method of conditions"),
    ],
    ids=["environment", "guidance", "writer"],
)
def test_nor_is_a_block_on_one_environment_or_condition(tmp_path, is_blocked, named, name):
    with Loopback(lambda r: OF_A_SERVER[name] if is_blocked(r) else advise_or_wander(r)) as server:
        conditions = {"retry": {}, "reflexion": {}}
        config = study(conditions, model=served_by(server), environment=ONE_STEP, trials=2)
        config["environments"]["hall"] = {"plugin": "doors", "doors": 5, **ONE_STEP}
        for _ in ("the run", "its resume"):
            assert named in run(config, tmp_path).stopped
        server.answer = advise_or_wander
        assert run(config, tmp_path).complete
    assert {call["stop_reason"] for call in used(tmp_path)} == {"end"}


@pytest.mark.parametrize("name", ["ollama", "gemini", "empty"])
def test_what_the_model_itself_makes_of_all_a_methods_prompts_is_an_outcome(tmp_path, name):
    failure, stop_reason = FAILURES[name]
    with Loopback(lambda r: failure if "the gap." in r.text else advise_or_wander(r)) as server:
        options = {"conditions": {"reflexion": {}}, "environment": ONE_STEP, "trials": 2}
        assert play(server, tmp_path, **options).complete
    assert [line["ending"] for line in trials(tmp_path) if line["trial"] == 2] == [stop_reason] * 4


def test_one_blocked_case_is_an_outcome_however_often_it_is_repeated(tmp_path):
    def answer(request):
        if not is_actors(request) and "room" in request.text:
            return OF_A_SERVER["dashscope"]
        return wander(request) if "room 0." in request.text else solve(request)

    with Loopback(answer) as server:
        options = {"conditions": {"reflexion": {}}, "environment": ONE_STEP, "trials": 2}
        assert play(server, tmp_path, repeats=3, **options).complete


def test_answers_while_a_memory_was_empty_do_not_vouch_for_what_it_recalls(tmp_path):
    class Warns(CrossTaskMemory):
        is_taught = False

        async def recall(self, task, ctx):
            return "Mind the gap." if self.is_taught else ""

        async def remember(self, experiences, ctx):
            self.is_taught = True

    def answer(request):
        return OF_A_SERVER["unseen-400"] if "Mind the gap." in request.text else solve(request)

    options = {
        "conditions": {"retry": {}, "mine": {"memory": Warns}},
        "environment": {"rooms": 8, "steps": 1},
        "learning": {"window": 4},
    }
    with Loopback(answer) as server:
        for _ in ("the run", "its resume"):
            assert "Actor of conditions.mine" in (play(server, tmp_path, **options).stopped or "")
        server.answer = solve
        assert play(server, tmp_path, **options).complete
    assert all(line["success"] for line in trials(tmp_path))


@pytest.mark.parametrize(
    ("heading", "is_interrupted"), [("Tips:", False), ("", True)], ids=["heading", "resume"]
)
def test_nor_does_an_empty_memorys_heading_or_unfinished_trial(tmp_path, heading, is_interrupted):
    class Warns(CrossTaskMemory):
        tip = ""

        async def recall(self, task, ctx):
            return heading + self.tip

        async def remember(self, experiences, ctx):
            self.tip = "Mind the gap."

    def answer(request):
        return OF_A_SERVER["unseen-400"] if "Mind the gap." in request.text else wander(request)

    options = {
        "conditions": {"mine": {"memory": Warns}},
        "environment": {"rooms": 8, "steps": 2},
        "learning": {"window": 4},
        "repeats": 1,
    }
    with Loopback(answer) as server:
        if is_interrupted:
            server.answer = on_second_steps(Error(401, "Bad key."))
            assert "Bad key." in play(server, tmp_path, **options).stopped
            server.answer = answer
        for _ in ("the run", "its resume"):
            assert "Actor of conditions.mine" in (play(server, tmp_path, **options).stopped or "")


@pytest.mark.parametrize(
    "at_first",
    [[""], ["Tips:"] * 2, ["No tips have been stored yet.", "Tips:"], [None]],
    ids=["nothing", "heading", "two placeholders", "exception"],
)
def test_blocks_that_a_narrow_stream_scored_one_by_one_give_no_verdict(tmp_path, at_first):
    class Warns(CrossTaskMemory):
        lessons = 0

        async def recall(self, task, ctx):
            if self.lessons >= len(at_first):
                return "Tips: Mind the gap."
            if at_first[self.lessons] is None:
                raise IndexError("There is no tip yet.")
            return at_first[self.lessons]

        async def remember(self, experiences, ctx):
            self.lessons += 1

    def answer(request):
        return OF_A_SERVER["unseen-400"] if "Mind the gap." in request.text else solve(request)

    options = {
        "conditions": {"retry": {}, "mine": {"memory": Warns}},
        "environment": {"rooms": 6, "steps": 1},
        "learning": {"window": 1},
        "repeats": 2,
    }
    with Loopback(answer) as server:
        assert any(play(server, tmp_path, **options).complete for _ in range(6))
    assert "blocked most cases" in reported(tmp_path, "mine")["vs_baseline"]["withheld_reason"]


def on_second_steps(failure):
    return lambda request: failure if "I still do not know" in request.text else wander(request)


def test_an_answer_in_an_unfinished_trial_still_vouches_for_its_guidance(tmp_path):
    class Warns(CrossTrialUpdate):
        async def advise(self, ctx):
            return "Mind the gap."

    def guided(answer):
        return lambda request: answer(request) if "the gap." in request.text else wander(request)

    options = {
        "conditions": {"mine": {"update": Warns}},
        "environment": {"rooms": 4, "steps": 2},
        "limits": {"outage_seconds": 0},
        "trials": 2,
    }
    with Loopback(guided(on_second_steps(Error(503, "Busy.")))) as server:
        for _ in range(4):  # Each session gets at least one more first step answered.
            assert not play(server, tmp_path, **options).complete
        server.answer = guided(on_second_steps(OF_A_SERVER["unseen-400"]))
        assert play(server, tmp_path, **options).complete


def test_a_cases_overflow_does_not_excuse_a_block_on_its_guidance(tmp_path):
    def answer(request):
        if "Mind the gap." in request.text:
            return OF_A_SERVER["unseen-400"]
        is_second_step = "in room" in request.text and len(request.messages) > 2
        return FAILURES["ollama"][0] if is_second_step else advise_or_wander(request)

    with Loopback(answer) as server:
        options = {"conditions": {"reflexion": {}}, "environment": {"rooms": 4, "steps": 2}}
        for _ in ("the run", "its resume"):
            stopped = play(server, tmp_path, trials=2, **options).stopped
            assert "Actor of conditions.reflexion" in (stopped or "")


@pytest.mark.parametrize("name", ["unseen-400", "dashscope"])
def test_blocked_cases_are_outcomes_though_they_alone_are_retried(tmp_path, name):
    def answer(request):
        is_blocked = "in room" in request.text and "room 0." not in request.text
        return OF_A_SERVER[name] if is_blocked else solve(request)

    with Loopback(answer) as server:
        for conditions in ({"retry": {}}, {"retry": {}, "added": {"update": "retry"}}):
            options = {"conditions": conditions, "environment": ONE_STEP, "trials": 2}
            assert play(server, tmp_path, **options).complete
    assert solved(tmp_path) == {"0": True, "1": False, "2": False, "3": False}


@pytest.mark.parametrize("good_rooms", [[], ["3"]], ids=["alone", "before a good one"])
def test_the_first_prompts_of_a_run_can_be_the_ones_that_fail(tmp_path, good_rooms):
    def answer(request):
        is_bad = "in room" in request.text and "room 3." not in request.text
        return Answer(None, stop="refusal") if is_bad else solve(request)

    environment = {"rooms": 4 if good_rooms else 1, "steps": 1}
    with Loopback(answer) as server:
        assert play(server, tmp_path, environment=environment, limits={"episodes": 1}).complete
    assert [case for case, won in solved(tmp_path).items() if won] == good_rooms


@pytest.mark.parametrize("name", ["ollama-gpt-oss", "empty"])
def test_a_server_that_fails_at_a_length_that_it_used_to_answer_is_at_fault(tmp_path, name):
    def short_of_memory(request):
        return OF_A_SERVER[name] if len(request.text) > 300 else solve(request)

    with Loopback(solve) as server:
        assert play(server, tmp_path, environment={"rooms": 1}).complete
        server.answer = short_of_memory
        assert not play(server, tmp_path, limits={"outage_seconds": 0.2}).complete
        assert solved(tmp_path) == {"0": True}
        server.answer = solve
        assert play(server, tmp_path).complete


@pytest.mark.parametrize(
    ("failure", "is_outcome"),
    [
        (Raw({"message": "Request size limit exceeded"}, 413), False),
        (Raw("<h1>Forbidden</h1>", 403, "text/html"), False),
        (Error(400, "Zu lang für dieses Modell."), True),
    ],
    ids=["gateway", "firewall", "model"],
)
def test_only_the_models_own_limit_on_size_is_an_outcome(tmp_path, failure, is_outcome):
    with Loopback(lambda r: failure if len(r.text) > 1500 else wander(r)) as server:
        result = play(server, tmp_path, environment={"rooms": 1, "steps": 8})
    assert [trial["ending"] for trial in trials(tmp_path)] == (["rejected"] if is_outcome else [])
    assert is_outcome or "Raise that limit" in result.stopped


def test_one_prompt_does_not_take_the_system_role_from_a_resumed_run(tmp_path):
    def answer(request):
        is_refused = "room 1." in request.text and request.messages[0][0] == "system"
        return Error(400, "Nein.") if is_refused else solve(request)

    with Loopback(answer) as server:
        for rooms in (1, 3):
            environment = {"rooms": rooms, "steps": 1}
            assert play(server, tmp_path, environment=environment, limits={"episodes": 1}).complete
    assert {request.messages[0][0] for request in server.answered} == {"system"}


@attrs.define
class Embedding(CrossTaskMemory):
    async def remember(self, experiences, ctx):
        pass

    async def recall(self, task, ctx):
        try:
            await ctx.embed([task])
        except ValueError as error:
            return str(error)
        return "It has a vector."


@pytest.mark.parametrize("name", ["unseen-400", "ollama"])
@pytest.mark.parametrize("refused", ["room 2.", ""], ids=["one text", "every text"])
def test_a_text_that_the_embedder_alone_refuses_is_the_memorys_error(tmp_path, name, refused):
    def answer(request):
        is_refused = request.api == "embeddings" and refused in request.text
        return OF_A_SERVER[name] if is_refused else solve(request)

    conditions = {"retry": {}, "bank": {"memory": Embedding}}
    with Loopback(answer) as server:
        learning = {"window": 2, "embedder": served_by(server)}
        result = play(server, tmp_path, conditions=conditions, learning=learning, repeats=2)
    told = [request for request in server.requests if "embedder refuses" in request.text]
    assert (result.complete, len(told)) == ((True, 2) if refused else (False, 0))
    assert all("room 2." in request.text for request in told)


def test_a_proxys_limit_on_size_is_no_outcome(tmp_path):
    with Loopback(on_room_2(OF_A_SERVER["proxy"])) as server:
        assert "Raise that limit" in play(server, tmp_path).stopped
    assert "2" not in solved(tmp_path)


def test_controls_are_shared_booked_and_sent_with_the_same_settings(tmp_path):
    def answer(request):
        is_refused = "in room" in request.text and "room 0." not in request.text
        return Answer(None, stop="refusal") if is_refused else solve(request)

    with Loopback(answer, latency=0.05) as server:
        model = {"temperature": 0.3}
        assert play(server, tmp_path, model=model, environment={"rooms": 40, "steps": 1}).complete
    asked = [request for request in server.requests if "in room" not in request.text]
    assert 1 <= len(asked) == len(controls(tmp_path)) < 20
    assert len(calls(tmp_path)) == server.count
    assert {(r.body["temperature"], r.limit) for r in server.requests} == {(0.3, asked[0].limit)}


def test_a_sound_servers_refusal_is_not_sampled_again(tmp_path):
    with Loopback(on_room_2(Answer(None, stop="refusal"))) as server:
        play(server, tmp_path, environment=ONE_STEP)
    assert (server.count, len(controls(tmp_path))) == (5, 1)


def test_a_control_that_the_cap_has_no_room_for_is_not_sent(tmp_path):
    with Loopback(lambda _: Answer(None, stop="refusal", output_tokens=9000)) as server:
        result = play(server, tmp_path, environment={"rooms": 1}, limits={"tokens": 15_000})
    assert ("limits.tokens" in result.stopped, server.count, trials(tmp_path)) == (True, 1, [])


def test_a_servers_own_word_for_a_normal_end_can_be_declared(tmp_path):
    with Loopback(lambda request: answered(request, stop="fertig")) as server:
        assert "normal_ends" in play(server, tmp_path).stopped
        assert play(server, tmp_path, model={"normal_ends": ["fertig"]}).complete
    assert all(solved(tmp_path).values())


def test_a_proxy_that_never_gives_a_finish_reason_works(tmp_path):
    with Loopback(lambda request: answered(request, stop=None)) as server:
        assert play(server, tmp_path).complete
    assert all(solved(tmp_path).values())


def test_openrouters_passing_402_is_waited_out(tmp_path):
    busy = Error(402, "Wait.", "in_flight_budget_exhausted", {"retry-after": "0"})
    with Loopback(lambda request: busy if server.count <= 6 else solve(request)) as server:
        assert play(server, tmp_path).complete
    assert all(solved(tmp_path).values())


def test_any_backend_can_leave_the_blame_to_control_questions(tmp_path):
    def answer(request):
        if "room 2." in prompt(request):
            raise Halt("The library said no.", outcome=Reply("", stop_reason="rejected"))
        return "Action: look"

    assert run(study(answer=answer, environment=ONE_STEP, trials=1), tmp_path).complete
    assert [line["case"] for line in trials(tmp_path) if line["ending"] == "rejected"] == ["2"]
