"""The rules for memories across tasks, and what is refused."""

import contextlib
import re
import sqlite3

import attrs
import pytest

from tests.streams.studies import Notes, own, reported, room, study, trained
from tests.studies import calls, prompt, run, trials, vrl
from vrl_core import Case, ConfigError, CrossTaskMemory, CrossTrialUpdate, Outage
from vrl_core.testing import Doors


class Hint(CrossTrialUpdate):
    async def advise(self, ctx):
        return "Try another door."


def seen(line):
    return re.findall(r"seen (\d+)", line["guidance"])


def test_a_case_is_played_with_the_earlier_windows_of_its_own_stream_and_no_more(tmp_path):
    assert run(study(others={"twin": {"memory": Notes}}), tmp_path).complete
    orders = set()
    for label in ("bank", "twin"):
        for repeat in (1, 2):
            lines = [each for each in own(trials(tmp_path), label) if each["repeat"] == repeat]
            order = [each["case"] for each in sorted(lines, key=lambda each: each["position"])]
            assert all(seen(each) == order[: each["position"] // 2 * 2] for each in lines)
            orders.add((repeat, *order))
    assert len(orders) == len({order[1:] for order in orders}) == 2
    assert not any(each["guidance"] for each in own(trials(tmp_path), "retry"))
    assert sum(each["phase"] == "learn" for each in calls(tmp_path)) == 2 * 2 * 2
    assert vrl("verify", tmp_path).exit_code == 0


def test_a_frozen_memory_knows_every_training_case_and_no_scored_one(tmp_path):
    config = trained(
        learning={"training_trials": 3}, others={"b": {"memory": Notes, "blank": True}}
    )
    assert run(config, tmp_path).complete
    lines = trials(tmp_path)
    scored = [each for each in own(lines) if not each["training"]]
    assert [sorted(seen(each)) for each in scored] == [["4", "5", "6", "7"]] * 8
    assert {each["trial"] for each in scored} == {1} < {each["trial"] for each in own(lines)}
    assert all(not each["training"] and not seen(each) for each in own(lines, "b"))
    assert all(each["training"] for each in calls(tmp_path) if each["phase"] == "learn")
    assert vrl("verify", tmp_path).exit_code == 0


def test_what_is_recalled_joins_every_trial_and_is_not_passed_off_as_a_failure(tmp_path):
    config = study(answer=lambda _: "Action: open 9", trials=2, rooms=4)
    config["conditions"]["bank"]["update"] = Hint
    run(config, tmp_path)
    for line in own(trials(tmp_path)):
        assert bool(seen(line)) == (line["position"] >= 2)
        assert line["guidance"].endswith("Try another door.") == (line["trial"] == 2)
    for call in (each for each in own(calls(tmp_path)) if each["role"] == "actor"):
        assert ("Earlier attempts failed" in str(call["messages"])) == (call["trial"] == 2)
    assert vrl("verify", tmp_path).exit_code == 0


@pytest.mark.parametrize(
    ("verdict", "told"),
    [
        ("Reason: fine.\n**Verdict:** Success", True),
        ("It was no success.\nVerdict: failure.", False),
        ("Verdict: success, or failure", None),
    ],
)
def test_a_memory_gets_the_judges_word_and_not_the_environments(tmp_path, verdict, told):
    def answer(request):
        return verdict if "You judge" in prompt(request) else "Action: open 4"

    run(study(answer=answer, rooms=12, learning={"feedback": "judge"}), tmp_path)
    assert {each["success"] for each in own(trials(tmp_path))} == {True, False}
    for call in (each for each in calls(tmp_path) if each["role"] != "actor"):
        text = str(call["messages"])
        assert not re.search("Behind it|solved|without success", text)
        assert call["role"] == "judge" or set(re.findall(r"success=(\w+)", text)) == {str(told)}
    assert reported(tmp_path)["mishaps"]["unusable_writer_replies"] == (20 if told is None else 0)
    withheld = reported(tmp_path)["vs_baseline"].get("withheld_reason", "")
    assert ("never said whether" in withheld) == (told is None)
    assert vrl("verify", tmp_path).exit_code == 0


@pytest.mark.parametrize("make", [study, trained])
def test_learning_is_in_the_cost_and_a_matching_retry_may_spend_it(tmp_path, make):
    config = make(answer=lambda _: "Action: open 9", others={"equal": {"match": "bank"}})
    assert run(config, tmp_path).complete

    def tokens(lines):
        return sum(each["usage"]["input_tokens"] + each["usage"]["output_tokens"] for each in lines)

    lines, bank = own(calls(tmp_path)), reported(tmp_path)
    learning = tokens(each for each in lines if each["training"] or each["phase"] == "learn")
    assert bank["cost"]["tokens"] == tokens(lines)
    assert bank["learning"]["spend"]["tokens"] == learning > 0
    equal = reported(tmp_path, "equal")
    one_trial = equal["cost"]["tokens"] / equal["cost"]["trials"]
    assert 0 <= equal["cost"]["tokens"] - tokens(lines) <= one_trial * equal["cost"]["pairs"]


@pytest.mark.parametrize("method", ["recall", "remember"])
@pytest.mark.parametrize("repeats", [2, 5])
def test_a_memory_that_always_raises_gets_no_verdict(tmp_path, method, repeats):
    async def broken(self, given, ctx):
        raise ValueError("a bug")

    result = run(study(type("Broken", (Notes,), {method: broken}), repeats=repeats), tmp_path)
    if result.complete:
        assert "raised" in reported(tmp_path)["vs_baseline"]["withheld_reason"]
        assert result.errors
    else:
        assert f"memory's {method}() raised an exception on each" in result.stopped
        assert not any(each["error"] for each in trials(tmp_path))


def test_a_memory_that_recalls_nothing_gets_no_verdict_and_streams_no_bootstrap(tmp_path):
    class Silent(Notes):
        async def recall(self, task, ctx):
            await super().recall(task, ctx)

    run(study(Silent), tmp_path)
    assert "recalled nothing" in reported(tmp_path)["vs_baseline"]["withheld_reason"]
    refused = vrl("report", tmp_path, "--interval", "bootstrap")
    assert (refused.exit_code, "too narrow" in refused.output) == (2, True)


@pytest.mark.parametrize("make_study", [study, trained])
def test_a_memory_that_holds_no_text_and_recalls_one_length_keeps_its_verdict(tmp_path, make_study):
    class Switches(CrossTaskMemory):
        is_taught = False

        async def remember(self, experiences, ctx):
            self.is_taught = True

        async def recall(self, task, ctx):
            return "Use plan B." if self.is_taught else "Use plan A."

    run(make_study(memory=Switches), tmp_path)
    assert not reported(tmp_path)["vs_baseline"]["verdict_withheld"]


def test_exceptions_do_not_hide_that_a_memory_recalled_only_its_heading(tmp_path):
    class Stuck(Notes):
        async def remember(self, experiences, ctx):
            self.notes.append("never recalled")
            if len(self.notes) > 1:
                raise ValueError("a bug")

        async def recall(self, task, ctx):
            if room(task) == "3":
                raise ValueError("another bug")
            return "Notes:"

    assert run(study(Stuck, rooms=8), tmp_path).complete
    assert "learnt nothing" in reported(tmp_path)["vs_baseline"]["withheld_reason"]


def test_an_exception_on_some_cases_is_an_outcome_and_an_outage_is_not(tmp_path):
    outages = []

    class Flaky(Notes):
        async def recall(self, task, ctx):
            if task.endswith("prize in room 3."):
                raise ValueError("not this one")
            return await super().recall(task, ctx)

        async def remember(self, experiences, ctx):
            await super().remember(experiences, ctx)
            if "prize" in experiences[0].task and self.notes not in outages:
                outages.append(self.notes)
                raise Outage("its database is busy")

    result = run(study(Flaky), tmp_path)
    assert result.complete
    assert list(result.errors.values()) == [2]
    for line in own(trials(tmp_path)):
        assert len(seen(line)) == (0 if line["case"] == "3" else line["position"] // 2 * 2)
    assert sum(each["phase"] == "learn" for each in calls(tmp_path)) == len(outages) == 4


def test_plain_methods_share_a_thread_and_each_memory_is_closed(tmp_path):
    closed = []

    class Plain(CrossTaskMemory):
        db = None

        def remember(self, experiences, ctx):
            self.db = self.db or sqlite3.connect(":memory:")
            (self.vector,) = ctx.embed([experiences[0].task])

        def recall(self, task, ctx):
            return self.db and str(self.db.execute("SELECT ?", [len(self.vector)]).fetchone())

        def close(self):
            closed.append(self.db.close())

    result = run(study(Plain), tmp_path)
    assert result.complete
    assert not result.errors
    assert {each["guidance"] for each in own(trials(tmp_path))} == {"", "(384,)"}
    assert len(closed) >= 2


class Keeping(Notes):
    """Uses its first `ctx` in every later call."""

    first = None

    async def remember(self, experiences, ctx):
        self.first = self.first or ctx
        await self.first.model.complete("Take note.")
        self.first.unusable("no note")

    async def recall(self, task, ctx):
        return self.first and str(len(await self.first.embed([task])))


class PlainKeeping(Keeping):
    def remember(self, experiences, ctx):
        self.first = self.first or ctx
        self.first.model.complete("Take note.")
        self.first.unusable("no note")

    def recall(self, task, ctx):
        return self.first and str(len(self.first.embed([task])))


@pytest.mark.parametrize("memory", [Keeping, PlainKeeping])
def test_a_kept_context_serves_later_calls_and_books_them_there(tmp_path, memory):
    result = run(study(memory, repeats=1), tmp_path)
    assert result.complete
    assert not result.errors
    guided = sorted(each["case"] for each in own(trials(tmp_path)) if each["guidance"] == "1")
    assert len(guided) == 4
    assert sorted(each["case"] for each in calls(tmp_path) if each["phase"] == "memory") == guided
    assert len({each["case"] for each in calls(tmp_path) if each["phase"] == "learn"}) == 2
    assert reported(tmp_path)["mishaps"]["unusable_writer_replies"] == 2
    assert vrl("verify", tmp_path).exit_code == 0


class NeverRecalls(CrossTaskMemory):
    remember = retrieve = Notes.remember


class NeverLearns(CrossTaskMemory):
    recall = learn = Notes.recall


class WithoutAttrs(CrossTaskMemory):
    def __init__(self, keep=3):
        self.keep = keep


class Shared(Notes):
    everything = []  # noqa: RUF012

    async def remember(self, experiences, ctx):
        self.everything += [each.task for each in experiences]

    async def recall(self, task, ctx):
        return " ".join(self.everything)


class Nosy(Notes):
    async def recall(self, task, ctx):
        self.notes.append(task)
        return " ".join(self.notes)


class Counting(Notes):
    async def recall(self, task, ctx):
        self.notes.append("asked")
        return str(len(self.notes))


@attrs.define
class Split(Doors):
    """Its two splits have the same ids, and are different rooms only if `apart`."""

    split: str = "test"
    apart: bool = False

    @contextlib.asynccontextmanager
    async def open(self, case, trial):
        offset = 100 if self.apart and self.split == "train" else 0
        async with Doors().open(Case(str(int(case.id) + offset)), trial) as episode:
            yield episode


def split(**options):
    return {"plugin": Split, "rooms": 4, "train": {"split": "train"}, **options}


@pytest.mark.parametrize(
    ("config", "told"),
    [
        (study(stopping={"effect": 0.1}), "not independent"),
        (study(trials=2, learning={"feedback": "judge"}), "Set trials = 1"),
        (study(trials=2, learning={"feedback": "none"}), "Set trials = 1"),
        (trained(learning={"feedback": "none", "training_trials": 2}), "training_trials = 1"),
        (study(environment={"cases": "0-3", "train": {"cases": "3-5"}}), "'3' is a scored case"),
        (study(environment=split()), "is a scored case too"),
        (study(others={"b": {"update": "retry", "blank": True}}), "no memory to leave blank"),
        (study(others={"b": {"memory": Notes, "match": "retry"}}), "with no memory"),
        (study(others={"reflexion-too": {"memory": Notes}}), "label mentions"),
        (study(learning={"window": 6}), "all fit in one window of 6"),
        (study(learning={"training_trials": 2}), "no environment has `train`"),
        (study(NeverRecalls), "has no recall"),
        (study(NeverLearns), "has no remember"),
        (study({"plugin": WithoutAttrs, "keep": 2}), "only if WithoutAttrs has @attrs.define"),
        (study(Shared), "leaks from one stream to another"),
        (study(Nosy), "Only remember\\(\\) may change"),
        (study(Counting), "depends on what it was asked before"),
    ],
)
def test_what_is_unsound_is_refused_before_any_call(tmp_path, config, told):
    with pytest.raises(ConfigError, match=told):
        run(config, tmp_path)
    assert not (tmp_path / "run.sqlite").exists() or not calls(tmp_path)


class DoorsWithStates(Doors):
    def cases(self):
        return [Case(case.id, state=f"room {case.id}") for case in super().cases()]


def test_the_cases_that_a_run_keeps_under_a_limit_may_not_become_training_cases(tmp_path):
    environment = {"plugin": DoorsWithStates, "cases": "4-7", "limit": 4}
    config = study(environment=environment)
    memory = config["conditions"].pop("bank")
    assert run(config, tmp_path).complete
    config["conditions"]["bank"] = memory
    environment |= {"cases": "0-7", "train": {"cases": "6-9"}}
    with pytest.raises(ConfigError, match="'6' is a scored case too"):
        run(config, tmp_path)


def test_training_cases_may_have_the_ids_of_other_scored_cases(tmp_path):
    assert run(study(environment=split(apart=True)), tmp_path).complete
    assert {room(each["task"]) for each in trials(tmp_path) if each["training"]} == {
        str(number) for number in range(100, 104)
    }
    assert vrl("show", tmp_path, "1").stdout.count("training position") == 2


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ("UPDATE pairs SET stream_position = 5 - stream_position", "not in its seeded order"),
        ("DELETE FROM lessons", "never remembered"),
        ("DELETE FROM calls WHERE phase = 'learn'", "missing from the ledger"),
        ("UPDATE calls SET id = id + 1000 WHERE phase = 'learn'", "before this window had been"),
        ("UPDATE calls SET id = -id WHERE phase = 'learn'", "still being played"),
        ("UPDATE calls SET phase = 'learn' WHERE phase = 'play'", "no lesson is due"),
        ("UPDATE sessions SET study = replace(study, '\"success\"', '\"none\"')", "the outcome"),
    ],
)
def test_verify_finds_a_broken_rule(tmp_path, change, told):
    class Quoting(Notes):
        async def remember(self, experiences, ctx):
            await ctx.model.complete(experiences[0].trials[0].transcript)

    run(study(Quoting), tmp_path)
    with contextlib.closing(sqlite3.connect(tmp_path / "run.sqlite")) as db, db:
        db.execute(change)
    result = vrl("verify", tmp_path)
    assert result.exit_code == 1
    assert told in result.stdout
