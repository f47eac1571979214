"""What a changed config or changed code may do to a run that exists."""

import asyncio
import shutil

import pytest

from tests.loopback import Error, Loopback
from tests.studies import calls, guess, run, save, served_by, study, trials, vrl
from vrl_core import ConfigError, report
from vrl_core.runtime.store.reader import Run

UPDATE = """\
from vrl_core import CrossTrialUpdate

class Mine(CrossTrialUpdate):
    async def advise(self, ctx):
        return "Hint: " + (await ctx.model.complete(f"Advise on {ctx.task}")).text
"""
ACTOR = """\
from vrl_core import Actor

class Mine(Actor):
    async def play(self, trial):
        reply = await trial.model.complete(trial.task + trial.guidance)
        await trial.step(reply.text.removeprefix("Action: "))
"""


@pytest.fixture
def server():
    with Loopback(guess) as server:
        yield server


@pytest.fixture
def config(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(UPDATE)
    conditions = {"retry": {}, "reflexion": {}, "mine": {"update": "mine.py:Mine"}}
    return study(conditions, model=served_by(server), environment={"rooms": 8})


def paid_for(server, config, out="run", **options):
    """The calls that a run adds, after checking that the server saw no others."""
    before, seen = [], server.count
    if origin := next(
        (each for each in (out, options.get("source")) if each and exists(each)), None
    ):
        before = [call | {"shared_by": None, "redone": None} for call in calls(origin)]
    assert run(config, out, **options).complete
    now = [call for call in calls(out) if not call["redone"]]
    if not options.get("redo"):
        now = [call for call in now if call | {"shared_by": None, "redone": None} not in before]
        assert len(now) == server.count - seen
    return now


def exists(folder):
    try:
        with Run(folder):
            return True
    except ConfigError:
        return False


def test_a_finished_run_makes_no_call_and_stays_one_file(server, config, tmp_path):
    assert paid_for(server, config)
    assert not paid_for(server, config)
    assert {file.name for file in (tmp_path / "run").iterdir()} <= {"run.sqlite", "run.lock"}


def test_more_of_anything_pays_only_for_what_is_new(server, config):
    paid_for(server, config)
    config["conditions"]["vex2"] = {}
    assert {call["condition"] for call in paid_for(server, config)} == {"vex2"}
    config["environments"]["doors"]["rooms"] = 9
    assert {call["case"] for call in paid_for(server, config)} == {"8"}
    config["models"]["other"] = served_by(server, model="another")
    assert {call["model"] for call in paid_for(server, config)} == {"other"}
    config["repeats"], config["limits"]["concurrency"] = 2, 3
    assert {call["repeat"] for call in paid_for(server, config)} == {2}
    run(config, "at-once")
    assert trials("run") == trials("at-once")


def test_what_leaves_the_study_is_kept_for_its_return(server, config):
    paid_for(server, config)
    whole = trials("run")
    run({**config, "conditions": {"retry": {}}, "environments": {"doors": {"rooms": 2}}}, "run")
    assert report("run")["settings"][0]["planned"] == 2
    seen = server.count
    run(config, "run")
    assert (trials("run"), server.count) == (whole, seen)


@pytest.mark.parametrize(
    ("path", "value", "told"),
    [
        ("trials", 4, "trials was 3, and is now 4"),
        ("seed", 1, "seed was 0, and is now 1"),
        ("environments.doors.steps", 5, "environments.doors: steps was 3, and is now 5"),
        ("environments.doors.doors", 5, "doors was 4"),
        ("models.m.temperature", 0.5, "models.m: temperature was null, and is now 0.5"),
        ("conditions.reflexion.update", {"window": 1}, "--redo reflexion"),
        ("conditions.reflexion.update", {"prompt": "mine.py"}, "update.prompt was"),
        ("conditions.reflexion.actor", "direct", 'actor.plugin was "react"'),
    ],
)
def test_a_change_that_would_mix_results_is_refused(server, config, path, value, told):
    paid_for(server, config)
    seen, before = server.count, trials("run")
    *tables, key = path.split(".")
    table = config
    for name in tables:
        table = table[name]
    table[key] = value
    with pytest.raises(ConfigError) as refusal:
        run(config, "run")
    assert told in str(refusal.value)
    assert (server.count, trials("run")) == (seen, before)


def test_a_setting_under_which_nothing_was_answered_may_be_corrected(tmp_path):
    def answer(request):
        return guess(request) if request.body["model"] == "right" else Error(404, "No such model")

    with Loopback(answer) as server:
        assert "No such model" in run(study(model=served_by(server)), tmp_path).stopped
        corrected = study(model=served_by(server, model="right"), environment={"doors": 5})
        assert run(corrected, tmp_path).complete


def test_a_redone_arm_is_paid_again_alone_and_stays_in_the_ledger(server, config):
    first = paid_for(server, config)
    seen = server.count
    config["conditions"]["reflexion"] = {"update": {"window": 1}}
    again = paid_for(server, config, redo=["reflexion"])
    assert server.count - seen == sum(call["condition"] == "reflexion" for call in again) > 0
    discarded = [call for call in calls("run") if call["redone"]]
    assert len(discarded) == sum(call["condition"] == "reflexion" for call in first)
    assert "redone" in report("run").render()


def test_changed_code_that_reproduces_the_record_is_accepted(server, config, tmp_path):
    paid_for(server, config)
    (tmp_path / "mine.py").write_text(f"# Tidied.\n{UPDATE}")
    assert not paid_for(server, config)


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("Hint", "Tip", "the guidance for trial 2 differs: was 'Hint"),
        ("Advise", "Muse", "has a writer request that was not recorded"),
    ],
)
def test_changed_code_that_behaves_differently_needs_a_redo(
    server, config, tmp_path, old, new, told
):
    paid_for(server, config)
    seen = server.count
    (tmp_path / "mine.py").write_text(UPDATE.replace(old, new))
    config["environments"]["doors"]["rooms"] = 9
    result = vrl("run", save(config, tmp_path), "--out", "run")
    assert (result.exit_code, server.count) == (2, seen)
    assert told in result.stderr
    assert "--redo mine" in result.stderr
    assert vrl("run", "study.toml", "--out", "run", "--redo", "mine").exit_code == 0
    run(config, "fresh")
    assert trials("run") == trials("fresh")


def test_a_change_in_a_file_that_a_plugin_reads_is_noticed(server, config, tmp_path):
    (tmp_path / "mine.py").write_text(UPDATE.replace('"Hint: "', 'open("texts/hint.txt").read()'))
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts/hint.txt").write_text("Hint: ")
    paid_for(server, config)
    (tmp_path / "texts/hint.txt").write_text("Tip: ")
    with pytest.raises(ConfigError, match="--redo mine"):
        run(config, "run")


def test_a_changed_actor_is_replayed_and_its_first_trials_go_with_a_redo(server, config, tmp_path):
    (tmp_path / "actor.py").write_text(ACTOR)
    for label in ("retry", "reflexion"):
        config["conditions"][label] = {"actor": "actor.py:Mine"}
    config["conditions"]["mine"]["actor"] = "react"
    paid_for(server, config)
    (tmp_path / "actor.py").write_text(f"# Tidied.\n{ACTOR}")
    assert not paid_for(server, config)
    (tmp_path / "actor.py").write_text(ACTOR.replace("trial.task", "trial.task.upper()"))
    with pytest.raises(ConfigError, match="--redo retry --redo reflexion"):
        run(config, "run", redo="retry")
    run(config, "run", redo=["retry", "reflexion"])
    run(config, "fresh")
    assert trials("run") == trials("fresh")


def test_a_colleagues_run_is_reused_without_their_code(server, config, tmp_path):
    paid_for(server, config, "theirs")
    original = (tmp_path / "theirs/run.sqlite").read_bytes()
    (tmp_path / "mine.py").write_text("open('executed', 'w')")
    for command in (["report"], ["export"], ["verify"], ["report", "--format", "html"]):
        assert vrl(*command, "theirs").exit_code == 0
    config["conditions"] = {"retry": {}, "ace": {}}
    added = paid_for(server, config, "ours", source=tmp_path / "theirs")
    assert {call["condition"] for call in added} == {"ace"}
    assert "theirs" in report("ours").render()
    assert not (tmp_path / "executed").exists()
    assert (tmp_path / "theirs/run.sqlite").read_bytes() == original


def test_a_condition_may_name_its_own_writer(server, config):
    config["models"]["big"] = served_by(server, model="big", writer_only=True)
    config["conditions"]["reflexion"] = {"writer": "big"}
    config["conditions"]["vex2"] = {"writer": served_by(server, model="inline")}
    made = paid_for(server, config)
    assert {(call["condition"], call["called"]) for call in made if call["role"] == "writer"} == {
        ("mine", "m"),
        ("reflexion", "big"),
        ("vex2", "writer of vex2"),
    }
    assert {call["called"] for call in made if call["role"] == "actor"} == {"m"}
    assert len(report("run")["settings"]) == 1


def test_python_runs_and_reports_inside_a_running_loop(tmp_path):
    async def notebook():
        return report(run(study(), tmp_path))

    assert asyncio.run(notebook())["complete"]


def test_a_folder_that_holds_something_else_is_left_alone(tmp_path):
    (tmp_path / "run").mkdir()
    shutil.copy(__file__, tmp_path / "run/run.sqlite")
    for command in (["run", save(study(), tmp_path), "--out"], ["export"], ["verify"]):
        assert vrl(*command, tmp_path / "run").exit_code == 2
    assert (tmp_path / "run/run.sqlite").read_text().startswith('"""What a changed')


def test_actors_in_files_of_one_name_do_not_share_a_first_trial(config, tmp_path):
    for version in ("v1", "v2"):
        (tmp_path / version).mkdir()
        (tmp_path / version / "actor.py").write_text(ACTOR)
    config["conditions"] = {each: {"actor": f"{each}/actor.py:Mine"} for each in ("v1", "v2")}
    firsts = [line["shared_by"] for line in trials(run(config, "run")) if line["trial"] == 1]
    assert firsts == [["v1"], ["v2"]] * 8


def test_a_changed_writer_can_be_redone(server, config):
    for model, redo in (("a", []), ("b", ["reflexion"])):
        config["conditions"]["reflexion"] = {"writer": served_by(server, model=model)}
        assert run(config, "run", redo=redo).complete
    assert "b" in {request.body["model"] for request in server.requests}


def test_a_run_of_its_own_cannot_start_from_another(server, config, tmp_path):
    for out in ("theirs", "ours"):
        run(config, out)
    with pytest.raises(ConfigError, match="Choose a new --out"):
        run(config, "ours", source="theirs")


@pytest.mark.parametrize(
    "options", [{"api_key": "hush-hush"}, {"clients": [{"llm": {"api_key": "hush-hush"}}]}]
)
def test_a_key_among_any_plugins_options_is_not_stored(config, tmp_path, options):
    (tmp_path / "mine.py").write_text(
        "import attrs, vrl_core\n@attrs.define\nclass Mine(vrl_core.CrossTrialUpdate):\n"
        "    api_key: str = ''\n    clients: list = attrs.Factory(list)\n"
        "    async def advise(self, ctx):\n"
        "        raise ValueError(self.api_key or self.clients[0]['llm']['api_key'])\n"
    )
    config["conditions"]["mine"] = {"update": {"plugin": "mine.py:Mine", **options}}
    config["environments"]["doors"]["rooms"] = 3
    assert "ValueError: [key]" in next(iter(run(config, "run").errors))
    config["environments"]["doors"]["rooms"] = 20
    assert "ValueError: [key]" in run(config, "broken").stopped
    assert b"hush-hush" not in (tmp_path / "broken/run.sqlite").read_bytes()
    assert b"hush-hush" not in (tmp_path / "run/run.sqlite").read_bytes()


def test_a_first_trial_is_redone_when_no_other_condition_shares_it(server, config):
    config |= {"trials": 1, "conditions": {"retry": {}, "vex2": {}, "direct": {"actor": "direct"}}}
    run(config, "run")
    for redo, added in ((["retry"], 0), (["direct"], 8), (["retry", "vex2"], 8)):
        seen = server.count
        assert run(config, "run", redo=redo).complete
        assert server.count - seen == added
