"""The drivers that `vrl_core.testing` gives to the authors of updates and memories."""

import contextlib

import attrs
import pytest

from tests.studies import prompt, run, study, trials
from vrl_core import CrossTaskMemory, CrossTrialUpdate, Failure, Reply, Step
from vrl_core.testing import drive_memory, drive_update, experience

FAILURE = [("open 1", "A wall.")]


class Asks(CrossTrialUpdate):
    """It is a plain `def`, and swallows what its call raises."""

    def advise(self, ctx):
        with contextlib.suppress(Exception):
            told = [failure.trial for failure in ctx.failures]
            return ctx.model.complete(f"Before {ctx.trial}, {ctx.remaining} left: {told}").text


def test_an_update_is_asked_what_a_study_asks_it(tmp_path):
    def answer(request):
        return prompt(request) if prompt(request).startswith("Before") else "Action: look"

    run(study({"a": {"update": Asks}}, answer=answer, environment={"rooms": 1}), tmp_path)
    trace = drive_update(Asks(), [FAILURE] * 2, lambda prompt: prompt)
    assert trace.advice == [line["guidance"] for line in trials(tmp_path)[1:]]
    assert trace.prompts == ["Before 2, 2 left: [1]", "Before 3, 1 left: [1, 2]"]


async def test_a_trial_with_no_action_teaches_nothing_also_under_a_running_loop():
    second = Failure("Find it.", "A hall.", [Step("look", "Doors.")], trial=2)
    trace = drive_update(Asks(), [[("", "No action.")], second], ["a", "b"], trials=6)
    assert trace.prompts == ["Before 2, 5 left: []", "Before 3, 4 left: [2]"]


def test_a_refusal_reaches_the_update_without_its_text():
    assert drive_update(Asks(), [FAILURE], [Reply("No.", stop_reason="refusal")]).advice == [""]


def test_a_script_that_does_not_fit_is_reported():
    with pytest.raises(AssertionError, match=r"no reply for model call 2.*\nBefore 3"):
        drive_update(Asks(), [FAILURE] * 2, ["a"])
    with pytest.raises(AssertionError, match="only 1 of the 2 replies"):
        drive_update(Asks(), [FAILURE], ["a", "b"])
    with pytest.raises(TypeError, match=r"such as \['a'\]"):
        drive_update(Asks(), [FAILURE], "a")
    with pytest.raises(ValueError, match="trials=3 or more"):
        drive_update(Asks(), [FAILURE] * 2, trials=2)
    with pytest.raises(TypeError, match="a list of steps"):
        drive_update(Asks(), FAILURE, ["a"])


def test_a_failed_assertion_in_the_function_that_replies_is_raised():
    def reply(prompt):
        raise AssertionError("not this prompt")

    with pytest.raises(AssertionError, match="not this prompt"):
        drive_update(Asks(), [FAILURE], reply)


def test_an_exception_in_the_plugin_is_shown_with_its_traceback():
    class Update(CrossTrialUpdate):
        async def learn(self, failure, ctx):
            return failure.trancsript

    class Forgetful(CrossTaskMemory):
        async def recall(self, task, ctx):
            return self.notes

    with pytest.raises(AssertionError, match=r"failure\.trancsript"):
        drive_update(Update(), [FAILURE])
    with pytest.raises(AssertionError, match=r"self\.notes"):
        drive_memory(Forgetful(), [])


def test_a_memory_is_taught_window_by_window_and_then_recalls():
    @attrs.define
    class Notes(CrossTaskMemory):
        notes: list = attrs.field(factory=list, init=False)

        async def remember(self, experiences, ctx):
            asked = [f"{each.trials[0].transcript}: {each.success}" for each in experiences]
            self.notes.append((await ctx.model.complete("\n".join(asked))).text)

        async def recall(self, task, ctx):
            ctx.unusable("a complaint")
            return f"{task}: {self.notes}"

    won, lost = experience("A", FAILURE, success=True), experience("B", FAILURE, success=False)
    trace = drive_memory(Notes(), [[won, lost], [lost]], ["one", "two"], task="C")
    assert (trace.recalled, trace.unusable) == ("C: ['one', 'two']", ["a complaint"])
    assert [each.count("Action: open 1") for each in trace.prompts] == [2, 1]
    assert trace.prompts[1].endswith("A wall.: False")
