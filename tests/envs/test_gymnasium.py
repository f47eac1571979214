import io
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from tests.envs.gymnasium_tasks import DIAL, DOOR, LAKE, POLE, build, play
from vrl_core import Case, ConfigError, Halt


def first_observation(environment, case, trial=1):
    with environment.open(case, trial) as episode:
        return episode.observation


def test_only_the_rule_makes_an_ending_a_success():
    (won,), (fell,) = play(LAKE, "right"), play(LAKE, "down")
    assert (won.observation, won.done, won.success, won.reward) == ("1\nReward: 1", True, True, 1)
    assert (fell.done, fell.success) == (True, False)


def test_a_threshold_is_not_met_early_or_by_timing_out():
    cliff = {"id": "CliffWalking-v1", "task": "Walk.", "success": {"min_return": -13}}
    walk = play(cliff, "0", *"1" * 11, "2")
    assert [step.success for step in walk] == [False] * 12 + [True]
    last = play(cliff, "0", "0", kwargs={"max_episode_steps": 2})[-1]
    assert (last.done, last.success, last.reward) == (True, False, -2)


def test_a_rule_may_count_the_time_limit_or_any_step():
    assert play(POLE, *"010", kwargs={"max_episode_steps": 3})[-1].success
    assert not play(POLE, *"010")[-1].success
    steps = play(DIAL, *"0" * 10, success={"when": "any-step", "min_return": 1})
    assert [step.done and step.success for step in steps] == [False] * 9 + [True]


def test_a_misspelt_info_key_stops_the_study_instead_of_failing_every_trial():
    rule = {"info": {"door.opened": True}}
    with pytest.raises(Halt, match="Did you mean 'open'"):
        play(DOOR, "open 0", success=rule)
    assert not play(DOOR, "leave", success=rule | {"info_optional": True})[0].success


def test_a_text_environment_gives_its_task_and_actions_and_no_other_info():
    environment, cases = build(DOOR, cases="7", show_reward=False)
    with environment.open(cases[0], 1) as episode:
        assert (episode.task, episode.actions()) == ("Say: open 7", ["knock"])
        assert not episode.step("öffne").valid
        won = episode.step("open 7")
        assert (won.observation, won.success) == ("It opens.", True)
        with pytest.raises(ValueError, match="crash"):
            episode.step("crash")


def test_an_unknown_action_changes_nothing():
    wrong, won = play(LAKE, "2", "`Right`.")
    assert not wrong.valid and won.success


@pytest.mark.parametrize(
    ("text", "actions"),
    [
        ("Right, so I should not go there.\nDown\nup", ["Down"]),
        ("left (to square 0)", ["left (to square 0)"]),
        ("upwards", []),
    ],
)
def test_a_reply_is_read_by_the_names_of_the_actions(text, actions):
    assert build(LAKE)[0].read(text) == actions


def test_two_initial_states_of_one_task_are_two_cases():
    states = {
        "left": {"options": {"low": -0.1, "high": -0.1}},
        "right": {"options": {"low": 0.1, "high": 0.1}},
    }
    environment, cases = build(POLE, states=states, seeds=5)
    assert cases == [Case(f"{name}/5", task="CartPole-v1", state=name, seed=5) for name in states]
    assert [first_observation(environment, case) for case in cases] == [
        "[-0.1, -0.1, -0.1, -0.1]",
        "[0.1, 0.1, 0.1, 0.1]",
    ]
    assert [case.seed for case in build(POLE, states=states, cases=["right/99"])[1]] == [99]


def test_trials_repeat_the_seed_unless_resets_are_fresh():
    fixed, cases = build(POLE, cases="0-1")
    fresh, _ = build(POLE, reset="fresh")
    starts = [(case, trial) for case in cases for trial in (1, 2, 3)]
    assert len({first_observation(fixed, *start) for start in starts}) == 2
    assert len({first_observation(fresh, *start) for start in starts * 2}) == 6
    assert first_observation(fresh, cases[1]) == first_observation(fixed, cases[1])
    assert (fixed.describe(cases[0]), fresh.describe(cases[0])) == (None, "Balance.")


def test_a_text_render_keeps_what_its_colours_meant():
    environment, cases = build(LAKE, show="render")
    assert first_observation(environment, cases[0]) == (
        "SG\nHF\n'S' at line 1, column 1: red background"
    )


def test_a_picture_shows_the_present_step():
    environment, cases = build(DIAL)
    with environment.open(cases[0], 1) as episode:
        episode.step("-1")
        assert Image.open(io.BytesIO(episode.picture())).getpixel((0, 0)) == (99, 99, 99)
    assert environment.shows_pictures and not build(LAKE)[0].shows_pictures


def test_pygame_draws_the_same_on_many_threads():
    pytest.importorskip("pygame")
    environment, cases = build(POLE, id="Blackjack-v1", pictures=True, seeds="0-7")

    def pictures(case):
        with environment.open(case, 1) as episode:
            return [episode.picture() for _ in range(case.seed + 1)]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(pictures, cases)) == list(map(pictures, cases))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (LAKE | {"id": "FrozenLak-v1"}, "id: .*Did you mean: `FrozenLake`"),
        (LAKE | {"kwargs": {"slippery": False}}, "id: .*'slippery'"),
        (LAKE | {"kwargs": {"render_mode": "human"}}, "kwargs: leave out render_mode"),
        (LAKE | {"actions": ["left"]}, "actions: there are 1 names for 4"),
        (LAKE | {"actions": ["a", "A", "b", "c"]}, "actions: a name is empty, repeated"),
        (LAKE | {"success": "reward > 0"}, "success: expected a table"),
        (LAKE | {"success": {}}, "success: this rule would pass every trial"),
        (LAKE | {"success": {"reward": 1}}, "Did you mean 'min_reward'"),
        (LAKE | {"task": None}, "task: the Actor has to be told"),
        (LAKE | {"seeds": "one"}, "seeds: 'one' is not a seed"),
        (LAKE | {"cases": ["a/1"]}, "Write one like '0'"),
        (LAKE | {"states": {"north": {}}, "cases": 1}, "Write one like 'north/0'"),
        (LAKE | {"states": {"north": {}}, "cases": "nort/1"}, "Did you mean 'north'"),
        (POLE | {"states": {"bad": {"options": {"low": 2, "high": 1}}}}, "states.bad: "),
        (POLE | {"id": "Pendulum-v1"}, "only text and Discrete"),
        (POLE | {"show": "render"}, "show: CartPole-v1 has no 'ansi' render"),
        (DOOR | {"actions": ["knock"]}, "actions: this environment takes text"),
        (DIAL | {"pictures": False}, "Set `pictures = true`"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*render_mode")
def test_a_bad_option_is_refused_before_any_trial(options, message):
    with pytest.raises(ConfigError, match=message):
        build(options)
