import contextlib
import itertools

import pytest

from tests.studies import calls, prompt, run, study, trials
from vrl_core import ConfigError, Episode, Model, StepResult
from vrl_core.runtime.store.reader import Run
from vrl_core.testing import Doors, ScriptedModel


class Corridor(Doors):
    """Each step shows a new, long page and, but for the second, a picture."""

    shows_pictures = True

    @contextlib.asynccontextmanager
    async def open(self, case, trial):
        class Walk(Episode):
            task, observation, at = "Walk on.", "page 0 " + "." * 200, 0

            async def step(self, action):
                self.at += 1
                return StepResult(f"page {self.at} " + "." * 200)

            async def picture(self):
                return None if self.at == 2 else f"trial {trial} step {self.at}".encode()

        yield Walk()


def play(tmp_path, actor, *, verdict="", steps=6, update="retry", trials=1, **model):
    asked = []

    def answer(request):
        asked.append(request)
        return (
            verdict if "You check the progress" in prompt(request) else "Thought: on\nAction: look"
        )

    environment = {"plugin": Corridor, "rooms": 1, "steps": steps}
    conditions = {"c": {"actor": actor, "update": update}}
    run(
        study(conditions, answer=answer, model=model, environment=environment, trials=trials),
        tmp_path,
    )
    return asked


def test_each_prompt_extends_the_one_before(tmp_path):
    for before, after in itertools.pairwise(play(tmp_path, "react")):
        assert prompt(after).startswith(prompt(before))


def test_direct_asks_for_no_thought_and_keeps_none(tmp_path):
    assert not any("Thought" in prompt(request) for request in play(tmp_path, "direct"))
    assert {step["thought"] for step in trials(tmp_path)[0]["steps"]} == {""}


@pytest.mark.parametrize(("window", "pages"), [(0, [5]), (2, [3, 4, 5]), (9, [0, 1, 2, 3, 4, 5])])
def test_the_window_limits_the_history_and_keeps_the_task(tmp_path, window, pages):
    last = prompt(play(tmp_path, {"plugin": "react", "window": window})[-1])
    assert [number for number in range(6) if f"page {number}" in last] == pages
    assert "Task: Walk on." in last


def test_trimming_keeps_the_task_and_all_of_the_guidance(tmp_path):
    asked = play(tmp_path, "react", steps=30, update="recent-failures", trials=2, history_chars=900)
    last, guidance = prompt(asked[-1]), trials(tmp_path)[1]["guidance"]
    assert guidance in last
    rest = last.replace(guidance, "")
    assert "Task: Walk on." in rest
    assert "page 29" in rest
    assert rest.count("page ") <= 4


def test_only_the_present_picture_is_shown_and_each_is_stored_with_its_place(tmp_path):
    asked = play(tmp_path, "react", steps=4, trials=2)
    expected = [
        None if step == 2 else f"trial {trial} step {step}".encode()
        for trial in (1, 2)
        for step in range(4)
    ]
    assert [request.messages[-1].image for request in asked] == expected
    assert not any(message.image for request in asked for message in request.messages[:-1])
    with Run(tmp_path) as stored:
        assert stored.image(stored.pairs()[0].id, "c", 2, 3) == b"trial 2 step 3"


def test_pictures_are_refused_for_a_model_that_cannot_see(tmp_path):
    with pytest.raises(ConfigError, match="cannot see"):
        run(study(model={"plugin": Model}, environment={"plugin": Corridor}), tmp_path)


@pytest.mark.parametrize(
    ("verdict", "on_course"),
    [
        ("Evidence: it circles.\nVerdict: off course", False),
        ("It was off course at first.\n**Verdict:** On-course", True),
        ("I cannot say.", None),
        ("Evidence: it circles.\nVerdict: on course, or off course", None),
    ],
)
def test_the_verifier_has_its_own_role_and_reports_to_the_actor(tmp_path, verdict, on_course):
    asked = play(tmp_path, {"plugin": "react", "verifier": {"every": 2}}, verdict=verdict)
    assert "".join(call["role"][0] for call in calls(tmp_path)) == "aavaavaa"
    (line,) = trials(tmp_path)
    assert (len(line["steps"]), line["turns"]) == (6, 6)
    assert line["verdicts"] == [
        {"step": n, "on_course": on_course, "evidence": verdict} for n in (2, 4)
    ]
    assert "page 2" in prompt(asked[2])
    assert (verdict in prompt(asked[3])) == (on_course is not None)


def test_a_model_that_picks_is_given_the_possible_actions_and_no_thought(tmp_path):
    asked = []

    class Picker(ScriptedModel):
        picks_choices = True

        async def generate(self, request):
            asked.append(request)
            return await ScriptedModel(replies=["open 3"]).generate(request)

    run(study(model={"plugin": Picker}, environment={"rooms": 1}), tmp_path)
    assert asked[0].choices == ("look", "open 1", "open 2", "open 3", "open 4")
    assert "Thought" not in prompt(asked[0])
    assert trials(tmp_path)[0]["success"]


@pytest.mark.parametrize(
    "markup", ["<reasoning>{}</reasoning>", "{}</think>", "<musing>{}</musing>"]
)
def test_the_verifiers_thinking_is_neither_its_verdict_nor_shown_to_the_actor(tmp_path, markup):
    verdict = markup.format("SECRET. Verdict: on course") + "Off course, since it circles."
    asked = play(tmp_path, {"plugin": "react", "verifier": {"every": 2}}, verdict=verdict, steps=3)
    assert trials(tmp_path)[0]["verdicts"][0]["on_course"] is False
    assert "it circles" in prompt(asked[-1]) and "SECRET" not in prompt(asked[-1])


class Form(Doors):
    """It takes a block of actions, and answers each with a page."""

    def read(self, text):
        return [line for line in text.splitlines() if line.startswith("fill ")]

    @contextlib.asynccontextmanager
    async def open(self, case, trial):
        class Filling(Episode):
            task, observation = "Fill it in.", "page 0"

            async def step(self, action):
                brief = "Error: no such field." if action == "fill 2" else "Done."
                return StepResult(f"page {action[-1]}", brief=brief)

        yield Filling()


def test_of_a_block_the_actor_and_the_writer_see_the_last_page_and_any_errors(tmp_path):
    asked = []

    def answer(request):
        asked.append(prompt(request))
        return "Action: fill 1\nfill 2\nfill 3" if len(request.messages) == 2 else "Action: fill 4"

    environment = {"plugin": Form, "rooms": 1, "steps": 4}
    run(study({"reflexion": {}}, answer=answer, environment=environment, trials=2), tmp_path)
    for text in asked[1:3]:  # the Actor's second turn, and the writer
        assert [number for number in range(4) if f"page {number}" in text] == [0, 3]
        assert "Observation 2: Error: no such field." in text
    recorded = [step["observation"] for step in trials(tmp_path)[0]["steps"]]
    assert recorded == ["page 1", "page 2", "page 3", "page 4"]


def test_an_ambiguous_reply_costs_a_step_and_is_told_why(tmp_path):
    asked = []

    def answer(request):
        asked.append(prompt(request))
        return "Action: open 1\nThought: Or the other.\nAction: open 2"

    run(study(answer=answer, environment={"rooms": 1, "steps": 2}, trials=1), tmp_path)
    assert [step["action"] for step in trials(tmp_path)[0]["steps"]] == ["", ""]
    assert "different actions" in asked[1]
