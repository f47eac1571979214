"""A run never mixes two versions of a plugin's code, weights or data without saying so."""

import importlib
import shutil
import sys

import pytest

from tests.processes import vrl_process
from tests.studies import calls, install, run, save, study, trials, vrl
from vrl_core import ConfigError, report

LOOKS = {"plugin": "scripted", "replies": ["Action: look"]}
USES_A_HELPER = """\
import vrl_core
from {helper} import HINT

class Mine(vrl_core.CrossTrialUpdate):
    async def advise(self, ctx):
        return HINT
"""
READS_A_FOLDER = """\
import pathlib, attrs, vrl_core.testing

@attrs.define
class Weights(vrl_core.testing.ScriptedModel):
    folder: pathlib.Path | None = None

@attrs.define
class Policy(vrl_core.Actor):
    folder: pathlib.Path

    async def play(self, trial):
        await trial.step("look")

@attrs.define
class Logs(vrl_core.CrossTrialUpdate):
    folder: pathlib.Path

    async def advise(self, ctx):
        self.folder.mkdir(exist_ok=True)
        (self.folder / ctx.task[-3:]).write_text("seen")
"""


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    modules = set(sys.modules)
    yield
    for name in set(sys.modules) - modules:
        if str(tmp_path) in str(getattr(sys.modules[name], "__file__", "")):
            del sys.modules[name]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_other_weights_are_refused_and_the_same_ones_may_move(tmp_path):
    write(tmp_path, {"mine.py": READS_A_FOLDER, "sft/final/w": "1", "rl/final/w": "2"})

    def attempt(folder):
        return run(study(model={"plugin": "mine.py:Weights", "folder": folder}), "run")

    attempt("sft/final")
    with pytest.raises(ConfigError, match=r"models\.m: folder was"):
        attempt("rl/final")
    shutil.copytree("sft/final", "moved")
    assert attempt("moved").complete
    write(tmp_path, {"moved/w": "3"})
    with pytest.raises(ConfigError, match=r"models\.m: folder was"):
        attempt("moved")


def test_a_new_condition_takes_over_no_first_trial_of_other_weights(tmp_path):
    write(tmp_path, {"mine.py": READS_A_FOLDER, "sft/final/w": "1", "rl/final/w": "2"})

    def config(**folders):
        actors = {k: {"plugin": "mine.py:Policy", "folder": v} for k, v in folders.items()}
        return study({label: {"actor": actor} for label, actor in actors.items()}, trials=1)

    run(config(a="sft/final", b="rl/final"), "run")
    assert {tuple(line["shared_by"]) for line in trials("run")} == {("a",), ("b",)}
    write(tmp_path, {"sft/final/w": "3"})
    with pytest.raises(ConfigError, match=r"actor\.folder was"):
        run(config(c="sft/final"), "run")


def test_a_folder_that_a_plugin_writes_to_is_no_change(tmp_path):
    write(tmp_path, {"mine.py": READS_A_FOLDER})
    conditions = {"mine": {"update": {"plugin": "mine.py:Logs", "folder": "logs"}}}
    for rooms in (1, 2, 3):
        assert run(study(conditions, model=LOOKS, environment={"rooms": rooms}), "run").complete


def test_an_edit_anywhere_in_the_package_or_in_what_it_imports_is_noticed(tmp_path):
    hook = "import vrl_core\nfrom pkg.updates.mine import Mine\n"
    hook += "@vrl_core.hookimpl\ndef vrl_updates(): return {'mine': Mine}\n"
    install(tmp_path, "pkg-plugin", hook)
    sound = {"pkg/util.py": "from other import HINT", "other.py": "HINT = 'one'"}
    write(tmp_path, {"pkg/__init__.py": "", "pkg/updates/__init__.py": "", **sound})
    write(tmp_path, {"pkg/updates/mine.py": USES_A_HELPER.format(helper="pkg.util")})
    path = save(study({"mine": {}}, model=LOOKS), tmp_path)

    def attempt():
        return vrl_process("run", path, env={"PYTHONPATH": str(tmp_path)})

    assert attempt().returncode == 0
    for name in sound:
        write(tmp_path, sound | {name: "HINT = 'another'"})
        assert "--redo mine" in attempt().stderr


def test_a_helper_that_this_process_has_imported_is_imported_afresh(tmp_path):
    write(tmp_path, {"mine.py": USES_A_HELPER.format(helper="aid"), "aid.py": "HINT = 'one'"})
    config = study({"mine": {"update": "mine.py:Mine"}}, model=LOOKS)
    run(config, "run")
    write(tmp_path, {"aid.py": "HINT = 'two'"})
    with pytest.raises(ConfigError, match="was 'one', now 'two'"):
        run(config, "run")


def test_code_that_was_edited_after_its_import_is_not_taken_for_the_code_on_disk(tmp_path):
    write(tmp_path, {"own.py": USES_A_HELPER.format(helper="aid"), "aid.py": "HINT = 'one'"})
    importlib.invalidate_caches()

    def attempt(rooms):
        conditions = {"mine": {"update": importlib.import_module("own").Mine}}
        return run(study(conditions, model=LOOKS, environment={"rooms": rooms}), "run")

    attempt(1)
    write(tmp_path, {"aid.py": "HINT = 'another'"})
    assert attempt(2).complete
    assert {line["guidance"] for line in trials("run")} == {"", "one"}
    del sys.modules["own"], sys.modules["aid"]
    with pytest.raises(ConfigError, match="was 'one', now 'another'"):
        attempt(3)


def test_plugin_files_in_two_folders_each_get_their_own_helper(tmp_path):
    for version in ("v1", "v2"):
        mine = USES_A_HELPER.format(helper="aide")
        write(tmp_path / version, {"mine.py": mine, "aide.py": f"HINT = '{version}'"})
    run(study({v: {"update": f"{v}/mine.py:Mine"} for v in ("v1", "v2")}, model=LOOKS), "run")
    assert all(line["guidance"] == (line["condition"] or "") for line in trials("run"))


@pytest.mark.parametrize(
    "label",
    [
        "reflexion-direct",
        "direct_ace",
        "DirectVex2",
        "dc-cu.short",
        "vex2+verifier",
        "reflection-direct",
    ],
)
def test_a_label_that_holds_an_updates_name_has_to_name_its_update(label):
    with pytest.raises(ConfigError, match="update"):
        run(study({"retry": {}, label: {"actor": "direct"}}), "run")
    assert run(study({label: {"actor": "direct", "update": "retry"}}, trials=1), "run").complete


@pytest.mark.parametrize("label", ["retry-direct", "direct", "workspace", "trace-2"])
def test_any_other_label_of_an_agent_is_plain_retry(label):
    assert run(study({label: {"actor": "direct"}}, trials=1), "run").complete


def test_one_case_can_be_redone(tmp_path):
    config = study({"retry": {}, "reflexion": {}}, model=LOOKS)
    run(config, "run")
    before = trials("run")

    def redone():
        return {(c["case"], c["condition"]) for c in calls("run") if c["redone"]}

    assert run(config, "run", redo="reflexion:2").complete
    assert redone() == {("2", "reflexion")}
    assert run(config, "run", redo=["retry:3", "reflexion:3"]).complete
    assert redone() == {("2", "reflexion"), ("3", "retry"), ("3", "reflexion"), ("3", None)}
    assert trials("run") == before
    assert "redone on 2 chosen" in " ".join(vrl("report", "run").output.split())
    with pytest.raises(ConfigError, match="there is no case '9'"):
        run(config, "run", redo="retry:9")


THEIR_GAME = """\
import pathlib, gymnasium
pathlib.Path(__file__).with_name("imported").touch()
gymnasium.register(
    "2048-v0", "gymnasium.envs.toy_text:FrozenLakeEnv", reward_threshold=1, max_episode_steps=9
)
"""


@pytest.mark.parametrize("home", [".", "site-packages"])
def test_verify_imports_no_module_that_a_strangers_run_names(tmp_path, home):
    write(tmp_path / home, {"theirgame.py": THEIR_GAME})
    environment = {"plugin": "gymnasium", "id": "theirgame:2048-v0", "limit": 1, "steps": 1}
    environment |= {"success": {"min_reward": 1}, "task": "Reach the goal."}
    path = save(study(environment=environment, trials=1), tmp_path)
    theirs = {"PYTHONPATH": str(tmp_path / home)}
    assert vrl_process("run", path, "--out", "run", env=theirs).returncode == 0
    (tmp_path / home / "imported").unlink()
    mine = theirs | {"VRL_CACHE": str(tmp_path / "another user")}
    result = vrl_process("verify", "run", env=mine)
    assert (result.returncode, "--study" in result.stderr) == (2, True)
    assert not (tmp_path / home / "imported").exists()
    assert vrl_process("verify", "run", "--study", path, env=mine).returncode == 0


def test_weights_behind_a_link_and_data_that_a_plugin_names_count(tmp_path):
    reads = USES_A_HELPER.replace("from {helper} import HINT", "HINT = open('shots.jsonl').read()")
    write(tmp_path, {"mine.py": READS_A_FOLDER, "reads.py": reads, "shots.jsonl": "1"})
    write(tmp_path, {"final/config": "same", "store/w": "1"})
    (tmp_path / "final/weights").symlink_to(tmp_path / "store")
    (tmp_path / "store/loop").symlink_to(tmp_path / "final")
    model = {"plugin": "mine.py:Weights", "folder": "final", "replies": ["Action: look"]}
    config = study({"reads": {"update": "reads.py:Mine"}}, model=model)
    run(config, "run")
    write(tmp_path, {"shots.jsonl": "2"})
    with pytest.raises(ConfigError, match="--redo reads"):
        run(config, "run")
    write(tmp_path, {"shots.jsonl": "1", "store/w": "2"})
    with pytest.raises(ConfigError, match="folder was"):
        run(config, "run")


def test_a_label_may_name_what_it_matches_but_no_other_update(tmp_path):
    write(tmp_path, {"mine.py": READS_A_FOLDER})
    lessons = {"update": {"plugin": "mine.py:Logs", "folder": "logs"}}
    others = {"retry": {}, "vex2": {}, "lessons": lessons}
    assert run(study(others | {"as-much-as-vex2": {"match": "vex2"}}, trials=1), "run").complete
    for label, table in (("ace-matched", {"match": "vex2"}), ("lessons-direct", {"steps": 2})):
        with pytest.raises(ConfigError, match="names no update"):
            run(study(others | {label: table}), "refused")


def test_a_redo_on_other_weights_keeps_no_first_trial_of_the_old_ones(tmp_path):
    write(tmp_path, {"mine.py": READS_A_FOLDER, "final/w": "1"})
    arm = {"actor": {"plugin": "mine.py:Policy", "folder": "final"}}
    run(study({"a": arm, "b": arm}, trials=1), "run")
    write(tmp_path, {"final/w": "2"})
    assert run(study({"a": arm}, trials=1), "run", redo="a").complete
    assert report("run")["conditions"]["a"]["first_trials_by_session"] == {"2": 4}


def test_a_change_to_a_model_plugins_code_is_disclosed(tmp_path):
    for rooms, remark in ((1, ""), (2, "# Edited.")):
        write(tmp_path, {"mine.py": READS_A_FOLDER + remark})
        run(study(model={"plugin": "mine.py:Weights"}, environment={"rooms": rooms}), "run")
        assert any("models.m changed" in note for note in report("run")["notes"]) == bool(remark)
