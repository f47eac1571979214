"""A stream resumes where it stopped, and is never mixed with another."""

import uuid

import pytest

import vrl_core
from tests.streams.studies import Notes, own, reported, study, trained
from tests.studies import calls, run, trials, vrl
from vrl_core import ConfigError, Outage

SOURCE = """
from vrl_core import CrossTaskMemory

class Mine(CrossTaskMemory):
    note = ""

    async def remember(self, experiences, ctx):
        self.note = (await ctx.model.complete("Sum up: " + experiences[0].task)).text

    async def recall(self, task, ctx):
        return self.note.upper()
"""


def capped(config, tokens):
    return {**config, "limits": {**config["limits"], "tokens": tokens}}


def run_under_rising_caps(config, out):
    for sessions, tokens in enumerate(range(4000, 60_000, 3000), 1):
        if run(capped(config, tokens), out).complete:
            return sessions
    raise AssertionError("it never finished")


@pytest.mark.parametrize("make", [study, trained])
def test_a_run_in_many_sessions_is_the_same_and_pays_for_nothing_twice(tmp_path, make):
    config = make(learning={"feedback": "judge"}, others={"equal": {"match": "bank"}})
    run(config, tmp_path / "whole")
    assert run_under_rising_caps(config, tmp_path / "parts") > 2
    assert trials(tmp_path / "parts") == trials(tmp_path / "whole")
    assert len(calls(tmp_path / "parts")) == len(calls(tmp_path / "whole"))
    assert reported(tmp_path / "parts")["learning"]["rebuilt_streams"] == 0
    assert vrl("verify", tmp_path / "parts").exit_code == 0


def test_a_cap_that_leaves_no_stream_whole_costs_no_look(tmp_path):
    config = study(rooms=40, answer=lambda _: "Action: open 1")
    run(config, tmp_path / "whole")
    tokens = sum(
        each["usage"]["input_tokens"] + each["usage"]["output_tokens"]
        for each in calls(tmp_path / "whole")
    )
    assert not run(capped(config, tokens * 2 // 5), tmp_path / "parts").complete
    assert reported(tmp_path / "parts")["analysed"] == 0
    run(config, tmp_path / "parts")
    assert reported(tmp_path / "parts")["vs_baseline"]["look"] == 1


def test_a_memory_with_random_ids_goes_on_and_the_report_says_so(tmp_path):
    class Dated(Notes):
        async def remember(self, experiences, ctx):
            await ctx.model.complete(f"Request {uuid.uuid4()}")
            await super().remember(experiences, ctx)

    run(study(Dated), tmp_path, pilot=3)
    before = own(trials(tmp_path))
    assert run(study(Dated), tmp_path).complete
    assert all(line in trials(tmp_path) for line in before)
    assert sum(each["phase"] == "learn" for each in calls(tmp_path)) == 2 * 2 * 2 + 1
    assert "did not repeat itself in 1 stream" in vrl("report", tmp_path).stdout.replace(
        "\n  ", " "
    )
    assert vrl("verify", tmp_path).exit_code == 0


def test_a_call_whose_reply_a_memory_keeps_outlasts_a_restart_of_its_recall(tmp_path):
    outages = []

    class Connected(Notes):
        """Like examples/mem0, it asks for the size of a vector once."""

        width = 0

        async def recall(self, task, ctx):
            if not self.width:
                self.width = len((await ctx.embed(["size"]))[0])
            if outages and "Find the" not in task:  # The rehearsal's tasks begin like that.
                raise outages.pop()
            return await super().recall(task, ctx)

    config = study(Connected, repeats=1, learning={"window": 1})
    run(config, tmp_path / "whole")
    outages.append(Outage("its database is busy"))
    run(config, tmp_path / "parts", pilot=3)
    assert run(config, tmp_path / "parts").complete
    assert not outages
    parts, whole = reported(tmp_path / "parts"), reported(tmp_path / "whole")
    assert parts["learning"]["rebuilt_streams"] == 0
    assert parts["cost"]["calls"] == whole["cost"]["calls"]


def test_a_memory_that_cannot_be_rebuilt_plays_no_further_case(tmp_path):
    faults = []

    class Stored(Notes):
        async def remember(self, experiences, ctx):
            if faults:
                raise faults[0]
            await super().remember(experiences, ctx)

    config = trained(memory=Stored, repeats=1)
    run(config, tmp_path / "parts", pilot=1)
    before = own(trials(tmp_path / "parts"))
    faults.append(OSError("its database is gone"))
    result = run(config, tmp_path / "parts")
    assert not result.complete
    assert "its database is gone" in str(result.unfinished)
    assert own(trials(tmp_path / "parts")) == before
    faults.clear()
    assert run(config, tmp_path / "parts").complete
    run(config, tmp_path / "whole")
    assert trials(tmp_path / "parts") == trials(tmp_path / "whole")
    assert len(calls(tmp_path / "parts")) == len(calls(tmp_path / "whole"))
    assert reported(tmp_path / "parts")["learning"]["rebuilt_streams"] == 0


def test_a_pilot_plays_the_start_of_the_first_stream_and_shows_no_scores(tmp_path):
    config = study(rooms=12, others={"equal": {"match": "bank"}})
    assert run(config, tmp_path, pilot=5).complete
    assert sorted(each["position"] for each in own(trials(tmp_path))) == [0, 1, 2, 3, 4]
    learning = reported(tmp_path)["learning"]
    assert (learning["streams"], learning["curve"], learning["spend"]["calls"]) == ([], [], 2)


@pytest.mark.parametrize(
    ("changed", "told"),
    [
        (study(rooms=8), "raise `repeats` instead"),
        (study(learning={"window": 3}), "learning.window was 2"),
        (study(learning={"feedback": "none"}), "learning.feedback"),
        (trained(), "4 training cases"),
    ],
)
def test_another_stream_is_refused_until_it_is_redone(tmp_path, changed, told):
    run(study(), tmp_path / "run")
    with pytest.raises(ConfigError, match=told):
        run(changed, tmp_path / "run")
    assert run(changed, tmp_path / "run", redo="bank").complete
    run(changed, tmp_path / "fresh")
    assert trials(tmp_path / "run") == trials(tmp_path / "fresh")
    assert vrl("verify", tmp_path / "run").exit_code == 0


def test_more_streams_and_more_cases_for_a_frozen_memory_are_added(tmp_path):
    run(trained(), tmp_path / "run")
    more = trained(repeats=3)
    more["environments"]["doors"]["cases"] = "0-3, 8-9"
    assert run(more, tmp_path / "run").complete
    run(more, tmp_path / "fresh")
    assert trials(tmp_path / "run") == trials(tmp_path / "fresh")
    assert len(calls(tmp_path / "run")) == len(calls(tmp_path / "fresh"))


def test_one_case_of_a_stream_cannot_be_redone(tmp_path):
    with pytest.raises(ConfigError, match="Write --redo bank"):
        run(study(), tmp_path, redo="bank:3")


@pytest.mark.parametrize("make", [study, trained])
@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ('note = ""', 'note = ""  # the latest', None),
        ("Sum up", "Summarise", "learns differently from window 1"),
        ("upper", "lower", "guidance for trial 1 differs"),
    ],
)
def test_changed_code_is_accepted_if_it_reproduces_the_streams(tmp_path, make, old, new, told):
    file, out = tmp_path / "mine.py", tmp_path / "run"
    config = make(memory=f"{file}:Mine")
    file.write_text(SOURCE)
    run(config, out)
    paid = len(calls(out))
    file.write_text(SOURCE.replace(old, new))
    if told:
        with pytest.raises(ConfigError, match=told):
            run(config, out)
        assert len(calls(out)) == paid
    assert run(config, out, redo=["bank"] if told else []).complete
    assert (len(calls(out)) > paid) == bool(told)
    assert vrl_core.run(config, out, progress=False).complete
