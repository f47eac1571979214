import hashlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.envs.alfworld.games import DOMAIN, PLACING, game_fields, write_game, write_games
from vrl_core import ConfigError, Halt
from vrl_plugins_envs.alfworld import ALFWorld


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    write_games(folder := tmp_path_factory.mktemp("games"))
    return ALFWorld(data=folder)


def test_cases_are_the_sorted_paths_of_solvable_games(tmp_path):
    ids = write_games(tmp_path)
    write_games(tmp_path, split="valid_seen")
    write_game(tmp_path, "valid_unseen/a/lost", solvable=False, grammar="never read")
    write_game(tmp_path, "valid_unseen/a/unflagged").write_text("{}")
    write_game(tmp_path, "valid_unseen/.ipynb_checkpoints/copy")
    cases = ALFWorld(data=tmp_path).cases()
    assert [case.id for case in cases] == sorted(ids)
    assert (cases[0].task, cases[0].family) == ("look_at_obj_in_light", None)


def test_data_defaults_to_the_download_cache_and_may_name_the_inner_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("VRL_CACHE", str(tmp_path))
    with pytest.raises(ConfigError, match="vrl data fetch alfworld"):
        ALFWorld().check()
    write_games(tmp_path / "alfworld")
    assert ALFWorld().cases() == ALFWorld(data=tmp_path / "alfworld/json_2.1.1").cases()


@pytest.mark.parametrize(
    ("split", "message"),
    [("valid-unseen", "Did you mean 'valid_unseen'"), ("../x", "not a folder")],
)
def test_a_wrong_split_is_explained(environment, split, message):
    with pytest.raises(ConfigError, match=message):
        ALFWorld(data=environment.data, split=split).check()


@pytest.mark.parametrize(
    ("id", "message"),
    [
        ("valid_unseen/task-1/trial_2", "Did you mean 'valid_unseen/task-1/trial_1'"),
        ("valid_unseen/../valid_seen/task-1/trial_1", "there is no case"),
        (f"valid_unseen/{'x' * 5000}/y", "there is no case"),
        ("valid_seen/task-1/trial_1", "Set split = 'valid_seen'"),
        ("valid_unseen/task-1/lost", "not marked solvable"),
    ],
    ids=range(5),
)
def test_a_wrong_case_is_explained(tmp_path, id, message):
    write_game(tmp_path)
    write_game(tmp_path, "valid_seen/task-1/trial_1")
    write_game(tmp_path, "valid_unseen/task-1/lost", solvable=False)
    with pytest.raises(ConfigError, match=message):
        ALFWorld(data=tmp_path).select([id])


def test_a_split_without_solvable_games_is_refused(tmp_path):
    write_game(tmp_path, solvable=False)
    with pytest.raises(ConfigError, match="marked solvable"):
        ALFWorld(data=tmp_path).cases()


def test_only_selected_games_are_loaded_and_hashed(tmp_path):
    path = write_game(tmp_path)
    write_game(tmp_path, "valid_unseen/a/broken").write_text("{")
    environment = ALFWorld(data=tmp_path)
    environment.check()
    (case,) = environment.select(["valid_unseen/task-1/trial_1"])
    assert environment.provenance() == {case.id: hashlib.sha256(path.read_bytes()).hexdigest()}
    assert environment.rules and environment.examples


async def test_a_game_that_changes_in_mid_study_halts_it(tmp_path):
    path = write_game(tmp_path)
    environment = ALFWorld(data=tmp_path)
    (case,) = environment.cases()
    for change in (lambda: write_game(tmp_path, pddl_domain=DOMAIN + " "), path.unlink):
        change()
        with pytest.raises(Halt, match=r"game\.tw-pddl"):
            async with environment.open(case, 2):
                pass


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_a_game_saved_on_windows_plays_the_same(tmp_path, encoding):
    fields = {k: v is True or v.replace("\n", "\r\n") for k, v in game_fields().items()}
    write_game(tmp_path, "valid_unseen/a/b").write_text(json.dumps(fields, indent=2), encoding)
    write_game(tmp_path)
    environment, seen = ALFWorld(data=tmp_path), []
    for case in environment.cases():
        async with environment.open(case, 1) as episode:
            seen.append((episode.observation, await episode.step("go to desk 1")))
    assert seen[0] == seen[1]


def test_mixed_dialects_are_refused(tmp_path):
    write_game(tmp_path)
    write_games(tmp_path, "put")
    with pytest.raises(ConfigError, match=r"only one of .* has the command 'move <object> to"):
        ALFWorld(data=tmp_path).cases()


@pytest.mark.parametrize(("dialect", "other"), [("move", "put"), ("put", "move")])
def test_rules_and_examples_follow_the_dialect(tmp_path, dialect, other):
    write_games(tmp_path, dialect)
    environment = ALFWorld(data=tmp_path)
    assert PLACING[dialect].format(o="<object>", r="<receptacle>") in environment.rules
    assert f"`{other} " not in environment.rules and "`help`" not in environment.rules
    assert ("slash" in environment.rules) == (dialect == "put")
    heating, lamp = environment.examples
    assert heating.steps[-1].action == PLACING[dialect].format(o="potato 1", r="sidetable 1")
    assert lamp.steps[-1].observation == "The desklamp 1 clicks."
    assert lamp.observation.endswith(lamp.task)
    for step in (*heating.steps, *lamp.steps):
        assert environment.read(step.action) == [step.action]


def test_an_example_that_the_rules_do_not_allow_is_left_out(tmp_path):
    rule = "(receptacleType ?r MicrowaveType)"
    write_game(tmp_path, pddl_domain=DOMAIN.replace(rule, f"{rule} (opened ?r)"))
    assert [x.task for x in ALFWorld(data=tmp_path).examples] == [
        "look at watch under the desklamp."
    ]


@pytest.mark.parametrize("shown", [False, True])
async def test_admissible_commands_are_shown_only_on_request(environment, shown):
    environment = ALFWorld(data=environment.data, show_admissible=shown)
    async with environment.open(environment.cases()[0], 1) as episode:
        assert episode.task == "look at book under the desklamp."
        assert ("go to desk 1" in episode.observation) == shown
        observation = (await episode.step("go to desk 1")).observation
        actions = await episode.actions()
    assert "use desklamp 1" in actions
    assert observation.endswith(", ".join(actions)) == shown
    assert any("admissible" in note for note in environment.notes) == shown


@pytest.mark.parametrize(
    "text",
    [
        "> go to desk 1",
        "go to desk 1.",
        '"go to desk 1"',
        "'go to desk 1'.",
        "“Go to Desk 1.”",
        "`go  to\tdesk 1`",
        "go to **desk 1**",
        "go to <desk 1>",
        "1. go to desk 1\n2. take book 1 from desk 1",
        "```\n> go to desk 1\n```",
        "> Action: go to desk 1",
        "go to desk 1 (to find the book)",
        "go to desk 1, then take the book",
        "> think: the book may be on desk 1\n> go to desk 1",
        "Look, the lamp is not here\ngo to desk 1\r\nYou reach desk 1.",
    ],
)
def test_decoration_is_removed_from_a_reply(environment, text):
    assert environment.read(text) == ["go to desk 1"]


@pytest.mark.parametrize(
    "text", ["put mug 1 in cabinet 1", "go to the desk", "Grab mug 1", "dance"]
)
def test_a_wrong_command_is_sent_as_it_stands(environment, text):
    assert environment.read(f"```text\n> {text}.\n```") == [text]


def test_a_wrong_command_is_not_passed_over_for_the_next(environment):
    assert environment.read("go to the desk 1\nuse desklamp 1") == ["go to the desk 1"]


@pytest.mark.parametrize("text", ["", "...", "I cannot help with that.", "think: where is it?"])
def test_prose_is_no_command(environment, text):
    assert environment.read(text) == []


@given(st.text(st.sampled_from("go to desk 1>*`'_.,(\n\u0130"), max_size=40) | st.text())
def test_reading_gives_at_most_one_line_and_is_stable(environment, text):
    found = environment.read(text)
    assert len(found) <= 1
    assert all(environment.read(action) == [action] for action in found)
