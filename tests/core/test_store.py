"""What the store keeps, how it grows, and what it does with a file that is not whole."""

import contextlib
import json
import math
import shutil
import sqlite3

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.core.stand_ins import tampered_doors
from tests.studies import calls, run, save, study, trials, vrl
from vrl_core import (
    Actor,
    ConfigError,
    CrossTrialUpdate,
    Halt,
    Message,
    OutputFormat,
    Reply,
    Request,
    Served,
    StepResult,
    Tool,
    ToolCall,
    Usage,
)
from vrl_core.contract.codec import decode, encode
from vrl_core.runtime.store import files
from vrl_core.runtime.store.requests import RequestTable
from vrl_core.testing import Doors, ScriptedModel

TEXT = st.text(max_size=20)
TOOL_CALLS = st.lists(st.builds(ToolCall, TEXT, TEXT, TEXT), max_size=2).map(tuple)
SCHEMAS = st.dictionaries(TEXT, TEXT | st.integers() | st.lists(TEXT), max_size=2)
MESSAGES = st.builds(
    Message, st.sampled_from(["user", "tool"]), TEXT, st.none() | st.binary(), TOOL_CALLS
)


@given(
    st.builds(
        Request,
        st.lists(MESSAGES, max_size=3).map(tuple),
        tools=st.lists(st.builds(Tool, TEXT, TEXT, SCHEMAS), max_size=2).map(tuple),
        output_format=st.none() | st.builds(OutputFormat, SCHEMAS),
    )
    | st.builds(Reply, TEXT, st.none() | st.just(Usage(3, 2, 1)), tool_calls=TOOL_CALLS)
)
def test_a_request_or_a_reply_comes_back_from_the_codec_as_it_was(record):
    assert decode(encode(record), type(record)) == record


@given(st.lists(st.tuples(st.integers(0, 400), st.integers(0, 50), st.binary(max_size=200))))
def test_each_request_is_read_back_whatever_was_edited_since_the_last(edits):
    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE requests (id INTEGER PRIMARY KEY, base, digest, checksum, packed)")
        text, stored = b"{", []
        for start, length, new in edits:
            text = text[: start + 1] + new + text[start + 1 + length :]
            stored.append(RequestTable(db).add(text, stored[-1] if stored else None))
        reader = RequestTable(db)
        assert all(reader.read(each.id) == each.encoded for each in reversed(stored))
        assert all(reader.is_intact(each.id) for each in stored)


def test_every_field_of_a_reply_reaches_a_plugin_alike_on_a_resume(tmp_path):
    reply = Reply(
        "Action: look",
        Usage(5, 4, 3, 2, 1),
        tool_calls=(ToolCall("1", "look", "{}"),),
        continuation="signed",
        served=Served("big", "fp", "cloud"),
    )
    seen = []

    class Stops(CrossTrialUpdate):
        async def advise(self, ctx):
            seen.append(await ctx.model.complete("Advise."))
            if len(seen) == 1:
                raise Halt("Not now.")

    config = study({"s": {"update": Stops}}, answer=lambda _: reply, environment={"rooms": 1})
    assert not run(config, tmp_path).complete
    assert run(config, tmp_path).complete
    assert seen == [reply] * 3


class OneGrowingPrompt(Actor):
    async def play(self, trial):
        history = []
        while not trial.done:
            await trial.model.complete(f"Step {len(history)}. {' '.join(history)} What now?")
            history.append(await trial.step("look"))


@pytest.mark.parametrize("actor", ["react", OneGrowingPrompt])
def test_ten_times_the_steps_take_at_most_twelve_times_the_store(tmp_path, actor):
    def size(steps):
        pages = iter(range(10**6))

        async def page(room, action):
            return StepResult(" ".join(str(next(pages) ** 3) for _ in range(20)))

        environment = {"plugin": tampered_doors(page), "rooms": 1, "steps": steps}
        config = study(
            {"retry": {"actor": actor}},
            answer=lambda _: "Action: look",
            environment=environment,
            trials=1,
        )
        run(config, tmp_path / str(steps))
        return (tmp_path / str(steps) / "run.sqlite").stat().st_size

    empty = size(1)
    assert size(500) - empty < 12 * (size(50) - empty) + 8 * 4096


def test_a_score_that_is_not_a_number_is_left_out(tmp_path):
    async def undefined(room, action):
        return StepResult("Over.", done=True, scores={"f1": math.nan, "em": 0.0})

    run(study(environment={"plugin": tampered_doors(undefined), "rooms": 1}), tmp_path)
    assert [line["scores"] for line in trials(tmp_path)] == [{"em": 0}] * 3


@pytest.fixture
def stored(tmp_path):
    path = save(study({"retry": {}, "reflexion": {}}, environment={"rooms": 30}), tmp_path)
    return path, run(path, tmp_path / "run").path


def every_command_refuses(path, folder, told):
    before = (folder / files.FILE).read_bytes()
    for command in (["run", path, "--out"], ["report"], ["export"], ["verify"], ["view"]):
        result = vrl(*command, folder)
        assert (result.exit_code, told in result.stderr) == (2, True), command
    assert (folder / files.FILE).read_bytes() == before


def test_an_empty_file_is_not_taken_for_a_new_run(stored):
    (stored[1] / files.FILE).write_bytes(b"")
    every_command_refuses(*stored, "is empty")


def test_a_file_that_was_cut_short_is_refused(stored):
    file = stored[1] / files.FILE
    file.write_bytes(file.read_bytes()[:50_000])
    every_command_refuses(*stored, "cannot be read as a run")


def test_damage_anywhere_in_the_file_is_found_before_a_call_and_gives_no_traceback(stored):
    path, folder = stored
    whole = (folder / files.FILE).read_bytes()
    for page in range(1, len(whole) // 4096, 7):
        damaged = whole[: page * 4096] + b"\xff" * 4096 + whole[(page + 1) * 4096 :]
        (folder / files.FILE).write_bytes(damaged)
        assert vrl("run", path, "--out", folder).exit_code == 2
        assert vrl("verify", folder).exit_code in (1, 2)
        assert vrl("export", folder, "--text").exit_code in (0, 2)


@pytest.mark.parametrize("copied", [["run.sqlite"], ["run.sqlite", "run.sqlite-mark"]])
def test_a_copy_without_its_log_is_refused_and_a_whole_one_is_not(tmp_path, copied):
    def answer(request):
        asked.append(request)
        if len(asked) == 8:
            shutil.copytree(tmp_path / "run", tmp_path / "whole")
        return "Action: look"

    asked = []
    run(study(answer=answer), tmp_path / "run")
    (tmp_path / "part").mkdir()
    for name in copied:
        shutil.copy(tmp_path / "whole" / name, tmp_path / "part")
    every_command_refuses(save(study(), tmp_path), tmp_path / "part", "run.sqlite-wal")
    with contextlib.closing(sqlite3.connect(tmp_path / "whole" / files.FILE)) as db:
        db.execute("SELECT * FROM calls").fetchall()
    assert not (tmp_path / "whole/run.sqlite-wal").exists()
    assert len(calls(tmp_path / "whole")) >= 4


def test_a_second_source_is_refused(tmp_path):
    for name, rooms in (("first", 2), ("second", 4)):
        run(study(environment={"rooms": rooms}), tmp_path / name)
    config = study(environment={"rooms": 3})
    for _ in ("the run", "its resume"):
        assert run(config, tmp_path / "mine", source=tmp_path / "first").complete
    with pytest.raises(ConfigError, match="cannot take in"):
        run(config, tmp_path / "mine", source=tmp_path / "second")
    both = ["--from", tmp_path / "first", "--from", tmp_path / "second"]
    assert vrl("run", save(config, tmp_path), *both).exit_code == 2


@pytest.mark.parametrize(
    ("key", "task", "said", "played"),
    [
        ("anything", "Answer.", "Finish[anything goes]", "Finish[anything goes]"),
        ("hunter22", "Type hunter22.", "type hunter22", "type hunter22"),
        ("sk-4f9a8b7c6d5e", "Answer.", "say sk-4f9a8b7c6d5e", "say [key]"),
    ],
)
def test_only_a_key_that_the_server_echoes_is_taken_out_of_a_reply(
    tmp_path, key, task, said, played
):
    @attrs.define
    class Login(Doors):
        password: str = ""

    class Keyed(ScriptedModel):
        secrets = (key,)

    class Parrot(Actor):
        async def play(self, trial):
            await trial.step((await trial.model.complete(task)).text)
            await trial.step((await trial.model.complete("Which password?")).text)

    model = {"plugin": Keyed, "answer": lambda r: said if task in str(r) else "type letmein99"}
    environment = {"plugin": Login, "rooms": 1, "password": "letmein99"}
    run(study({"retry": {"actor": Parrot}}, model=model, environment=environment), tmp_path)
    steps = json.loads(vrl("export", tmp_path).output.splitlines()[0])["steps"]
    assert [step["action"] for step in steps] == [played, "type letmein99"]
