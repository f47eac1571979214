import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.envs.alfworld.games import DOMAIN, game_fields, grammar, placed, problem, write_games
from vrl_plugins_envs.alfworld import ALFWorld
from vrl_plugins_envs.alfworld.game import Game, Play


def start(**fields):
    fields = game_fields() | fields
    return Play(Game.read(fields["pddl_domain"], fields["grammar"], fields["pddl_problem"]))


def answers(play, commands):
    return [play.send(command) for command in commands.split(", ")]


async def results(environment, case, commands):
    async with environment.open(case, 1) as episode:
        found = []
        for command in commands:
            found.append(await episode.step(command))
            await asyncio.sleep(0)
    return found


@pytest.mark.parametrize("dialect", ["move", "put"])
async def test_only_the_last_command_of_a_solution_succeeds(tmp_path, dialect):
    wins = write_games(tmp_path, dialect)
    environment = ALFWorld(data=tmp_path)
    for case in environment.cases():
        *before, last = await results(environment, case, wins[case.id])
        assert all(x.valid and not x.done and not x.success and x.reward == 0 for x in before)
        assert (last.success, last.done, last.reward) == (True, True, 1)


async def test_a_long_episode_neither_ends_nor_succeeds(tmp_path):
    write_games(tmp_path)
    environment = ALFWorld(data=tmp_path)
    found = await results(environment, environment.cases()[0], ["look"] * 60)
    assert not any(each.done or each.success for each in found)


@pytest.mark.parametrize(
    "command",
    ["Go to desk 1", "go  to desk 1", "go to desk 1.", "> look", "go to desk 2", "", "x" * 10**6],
    ids=range(7),
)
async def test_a_step_is_exact_but_for_blanks_around_it(tmp_path, command):
    write_games(tmp_path)
    environment = ALFWorld(data=tmp_path)
    bad, good = await results(environment, environment.cases()[0], [command, " go to desk 1\n"])
    assert (bad.observation, bad.valid, good.valid) == ("Nothing happens.", False, True)


def test_names_count_down_in_the_order_of_ids():
    assert start().game.intro == (
        "A room with a cabinet 2, a cabinet 1, a countertop 1, a desk 1, a drawer 1, a fridge 1, "
        "a microwave 1, and a sinkbasin 1.\nYour task is to: put some apple on desk."
    )


def test_receptacles_at_one_place_are_in_reach_but_cannot_be_gone_to():
    assert answers(start(), "go to countertop 1, go to drawer 1, open drawer 1")[1:] == [
        None,
        "It swings open. Inside: a spoon 1.",
    ]


def test_an_object_in_two_receptacles_stays_listed_in_the_other():
    places = [{"Desk a": ["Apple a"]}, {"Shelf a": ["Apple a"]}]
    play = start(pddl_problem=problem(placed("Mug", "Desk"), places))
    *_, here, there = answers(
        play, "go to desk 1, take apple 1 from desk 1, examine desk 1, go to shelf 1"
    )
    assert (here, there) == ("On it: nothing.", "You reach shelf 1. On it: a apple 1.")


def test_a_negated_fact_is_described_only_once_an_action_has_deleted_it():
    said = answers(start(), "go to desk 1, look, take book 1 from desk 1, look")
    assert said[1::2] == ["Here: desk 1. Moved: nothing.", "Here: desk 1. Moved: book 1."]


def test_placing_needs_an_open_receptacle_that_takes_the_object():
    play = start()
    answers(play, "go to desk 1, take book 1 from desk 1, go to fridge 1, open fridge 1")
    assert play.send("move book 1 to fridge 1") is None
    said = answers(play, "go to cabinet 1, move book 1 to cabinet 1, open cabinet 1")
    assert said[1] is None
    assert play.send("move book 1 to cabinet 1") == "The book 1 is now with the cabinet 1."


def test_a_sliced_object_is_described_as_it_is_heated_and_cooled():
    said = answers(
        start(),
        "go to countertop 1, take knife 1 from countertop 1, slice apple 1 with knife 1, "
        "move knife 1 to countertop 1, take apple 1 from countertop 1, go to microwave 1, "
        "heat apple 1 with microwave 1, examine apple 1, go to fridge 1, "
        "cool apple 1 with fridge 1, examine apple 1",
    )
    assert (said[7], said[10]) == ("The apple 1 is hot and sliced.", "The apple 1 is sliced.")


def test_conditional_effects_see_the_state_before_the_action_and_a_win_can_be_undone():
    play = start(pddl_problem=problem("(isOn DeskLamp_bar_a)"))
    play.send("go to desk 1")
    assert [play.send("use desklamp 1") and play.won for _ in range(3)] == [True, False, True]


def test_the_rules_come_from_the_file():
    rule = "(receptacleType ?r MicrowaveType)"
    play = start(pddl_domain=DOMAIN.replace(rule, f"{rule} (opened ?r)"))
    answers(play, "go to countertop 1, take apple 1 from countertop 1, go to microwave 1")
    assert answers(play, "heat apple 1 with microwave 1") == [None]
    assert all(answers(play, "open microwave 1, heat apple 1 with microwave 1"))


def test_a_type_that_nothing_has_makes_its_branch_false():
    branch = "(or (holds ?a ?o) (exists (?l - location, ?r - receptacle) (inReceptacle ?o ?r)))"
    domain = DOMAIN.replace(":precondition (holds ?a ?o)", f":precondition {branch}")
    assert start(pddl_domain=domain).send("examine book 1") is None
    assert start(pddl_domain=domain.replace("location,", "location")).send("examine book 1")


def test_a_reworded_copy_plays_in_its_own_words():
    original = start()
    text = grammar("range la pomme à côté.", list_empty=["rien"]).replace("go to [", "Walk to [")
    copy = start(grammar=text.replace("You reach", "Voilà"))
    assert copy.game.task == "range la pomme à côté."
    assert answers(copy, "go to sinkbasin 1, Walk to sinkbasin 1") == [
        None,
        "Voilà sinkbasin 1. On it: rien.",
    ]
    assert original.send("go to sinkbasin 1") == "You reach sinkbasin 1. On it: nothing."


@given(st.randoms(use_true_random=False))
def test_a_command_is_accepted_just_when_it_is_listed(rng):
    play, seen = start(), set()
    for _ in range(25):
        admissible = play.admissible()
        seen.update(admissible)
        command, before = rng.choice(rng.choice([admissible, sorted(seen)])), play.facts
        assert (play.send(command) is not None) == (command in admissible)
        assert command in admissible or play.facts == before


async def test_256_trials_at_once_do_not_disturb_each_other(tmp_path):
    wins = write_games(tmp_path)
    environment = ALFWorld(data=tmp_path)
    cases = environment.cases()

    def trial(case):
        return results(environment, case, wins[case.id])

    alone = [await trial(case) for case in cases]
    assert await asyncio.gather(*map(trial, cases * 64)) == alone * 64
    with ThreadPoolExecutor(16) as threads:
        assert list(threads.map(lambda case: asyncio.run(trial(case)), cases * 64)) == alone * 64
