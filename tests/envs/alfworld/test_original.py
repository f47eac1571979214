"""The engine against the original: its recorded transcripts and, on request, the engine itself."""

import gzip
import json
import os
import re

import pytest

from benchmarks.alfworld_peer import PEER, record
from benchmarks.figures import peer_python
from tests.envs.alfworld.games import grammar, placed, problem, write_game, write_games
from vrl_plugins_envs.alfworld import ALFWorld

with_the_engine = pytest.mark.skipif(
    not os.environ.get("VRL_ALFWORLD_PEER"),
    reason="set VRL_ALFWORLD_PEER=1 to install the original engine and compare with it",
)
LAMP = "go to desk 1, examine desklamp 1, take desklamp 1 from desk 1, examine desklamp 1, "
LAMP += "move desklamp 1 to desk 1, use desklamp 1, use desklamp 1, examine desklamp 1, "
LAMP += "take desklamp 1 from desk 1, examine desklamp 1, look, help"
SLICE = "go to countertop 1, take knife 1 from countertop 1, slice apple 1 with knife 1, "
SLICE += "move knife 1 to countertop 1, take apple 1 from countertop 1, examine apple 1"
for verb, at in (
    ["heat", "microwave"],
    ["cool", "fridge"],
    ["clean", "sinkbasin"],
    ["heat", "microwave"],
):
    SLICE += f", go to {at} 1, {verb} apple 1 with {at} 1, examine apple 1"


async def assert_same(environment, id, states):
    """Each state is a command (None at first), the observation, `won` and the admissible ones."""
    async with environment.open(*environment.select([id]), 1) as episode:
        assert [None, episode.observation, False, await episode.actions()] == states[0], id
        for state in states[1:]:
            result = await episode.step(state[0])
            ours = [state[0], result.observation, result.success, await episode.actions()]
            assert ours == state, id


async def assert_same_as_the_engine(folder, walks):
    """Each walk is a case id, a script and a number of random steps after it."""
    environment, jobs = ALFWorld(data=folder), []
    for seed, (id, script, more) in enumerate(walks):
        path, script = folder / "json_2.1.1" / id / "game.tw-pddl", re.findall(r"\w[^,]*", script)
        jobs.append(
            {"path": str(path), "seed": seed, "script": script, "steps": len(script) + more}
        )
    recorded = [walk["states"] for walk in record(jobs)]
    for (id, _, _), states in zip(walks, recorded, strict=True):
        await assert_same(environment, id, states)
    return "\n".join(state[1] for states in recorded for state in states)


@pytest.mark.parametrize("dialect", ["put", "move"])
async def test_every_recorded_step_is_equal(reference_data, dialect):
    environment = ALFWorld(data=reference_data / "alfworld" / dialect)
    with gzip.open(reference_data / f"alfworld/expected/valid_unseen.{dialect}.jsonl.gz") as lines:
        games = [json.loads(line) for line in lines]
    assert [case.id for case in environment.cases()] == sorted(game["game"] for game in games)
    assert len(games) == 134 and len(environment.examples) == 2
    for game in games:
        first = [None, game["intro"], game["won"], game["admissible"]]
        for steps in [game["win"], *(walk["steps"] for walk in game["walks"])]:
            rest = [[x["command"], x["observation"], x["won"], x["admissible"]] for x in steps]
            await assert_same(environment, game["game"], [first, *rest])


@pytest.fixture(scope="module")
def newest():
    """The domain and the grammar that the alfworld package ships."""
    (data,) = peer_python(*PEER).parent.parent.glob("lib/*/site-packages/alfworld/data")
    texts = {"pddl_domain": "alfred.pddl", "grammar": "alfred.twl2"}
    return {key: (data / name).read_text() for key, name in texts.items()}


@with_the_engine
@pytest.mark.parametrize("stray_comma", [True, False])
async def test_lamps_and_slices_play_as_in_the_newest_release(tmp_path, newest, stray_comma):
    domain = newest["pddl_domain"].replace("location,", "location," if stray_comma else "location")
    goal = problem(placed("Apple", "Desk", "isSliced"))
    write_game(
        tmp_path, id := "valid_unseen/a/b", **newest | {"pddl_domain": domain}, pddl_problem=goal
    )
    walks = [(id, script, 60) for script in (LAMP, SLICE, SLICE, "", "")]
    said = await assert_same_as_the_engine(tmp_path, walks)
    for words in "desklamp 1 is on", "a sliced apple", "hot and clean sliced", "Available commands":
        assert words in said


@with_the_engine
async def test_real_rooms_play_as_in_the_newest_release(tmp_path, newest, reference_data):
    walks = []
    for path in sorted(reference_data.glob("alfworld/put/*/valid_seen/*/*/game.tw-pddl"))[::20]:
        id, room = (
            f"valid_unseen/a/{path.parent.name}",
            json.loads(path.read_bytes())["pddl_problem"],
        )
        write_game(tmp_path, id, **newest, pddl_problem=room)
        walks.append((id, "", 80))
    assert "You pick up" in await assert_same_as_the_engine(tmp_path, walks)


@with_the_engine
@pytest.mark.parametrize("dialect", ["put", "move"])
async def test_our_own_games_play_as_in_the_original(tmp_path, dialect):
    wins = write_games(tmp_path, dialect)
    phrases = {
        "list_separator": [" "],
        "list_last_separator": [" and "],
        "item": ["\n {r.definite}\t {r.id} {'' or r.name}\n\n\n// {r.name}\t"],
        "state": ["{x.name + '/' | inreceptacle(x:object, y:receptacle) & opened(y:receptacle)}!"],
        "contents": ["Elsewhere: [{r.name | receptacleatlocation(r:receptacle, z:location)}] "],
    }
    write_game(
        tmp_path, id := "valid_unseen/a/b", grammar=grammar('"é", à "la".', dialect, **phrases)
    )
    walks = [(id, SLICE, 80), *((id, ", ".join(win), 80) for id, win in wins.items())]
    assert "Nothing happens." in await assert_same_as_the_engine(tmp_path, walks)
