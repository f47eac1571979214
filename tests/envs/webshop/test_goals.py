import asyncio
import os
import random
import subprocess
import sys

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.envs.webshop.catalogue import KETTLE
from vrl_core import ConfigError
from vrl_plugins_envs.webshop.goals import NO_CAP, draw_caps

TOUR = """
import asyncio, sys
from pathlib import Path
from tests.envs.webshop.catalogue import SOLUTIONS, play
from vrl_plugins_envs.webshop import WebShop

for goals in ("human", "synthetic"):
    env = WebShop(data=Path(sys.argv[1]), goals=goals, nouns="words")
    print(env.provenance())
    for case in env.cases():
        for actions in SOLUTIONS.values():
            print(ascii(asyncio.run(play(env, case.id, "search[mug]", *actions))))
"""


def instructions(env):
    async def task_of(case):
        async with env.open(case, 1) as episode:
            return episode.task

    return [asyncio.run(task_of(case)) for case in env.cases()]


def test_two_processes_give_the_same_goals_pages_and_rewards(folder, tmp_path, pytestconfig):
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", TOUR, folder],
            env=os.environ | {"PYTHONHASHSEED": seed, "VRL_CACHE": str(tmp_path / seed)},
            cwd=pytestconfig.rootpath,
        )
        for seed in "12"
    )
    assert first == second and b"success=True" in first


def test_the_seed_moves_caps_but_not_the_order_or_the_global_generator(env):
    state = random.getstate()
    ours, others = instructions(env), instructions(attrs.evolve(env, price_seed=3))
    assert ours != others
    assert [text.split(", and")[0] for text in ours] == [text.split(", and")[0] for text in others]
    assert random.getstate() == state


@given(st.lists(st.floats(0, 1100) | st.sampled_from([10.0, 960.0, 970.0, 980.0])), st.integers())
def test_caps_are_drawn_as_the_original_draws_them(prices, seed):
    rng, expected = random.Random(seed), []
    for price in prices:
        above = [cap for cap in range(10, 1000, 10) if cap > price][:4]
        expected.append(max(rng.sample(above, 2)) if len(above) > 1 else NO_CAP)
    assert draw_caps(np.array(prices), random.Random(seed)) == expected


def test_synthetic_goals_are_the_shuffled_combinations_of_options(env):
    expected = [
        f"Find me stainless steel kettles with color: {color}, and size: {size} litre"
        for color in ("black", "navy blue", "red | white")
        for size in "12"
    ] + [f"Find me machine wash socks with size: {size}" for size in ("small", "large")]
    random.Random(233).shuffle(expected)
    found = instructions(attrs.evolve(env, goals="synthetic"))
    assert [text.partition(", and price")[0] for text in found] == expected


def test_cases_are_positions(env):
    assert [case.id for case in env.cases()] == ["0", "1", "2", "3"]
    assert list(env.cases()[1:3]) == env.select(["1", "2"])
    assert "electric kettle of stainless steel, and price" in instructions(env)[int(KETTLE)]


def test_a_goal_out_of_range_names_the_cause_and_the_cure(env):
    with pytest.raises(ConfigError, match=r'28 products has 4 human goals.*"0-3".*vrl data fetch'):
        env.select(["3", "4"])


@pytest.mark.parametrize("case", ["fixed_1", "-1", "01", "", "9" * 5000])
def test_an_id_is_a_plain_number(env, case):
    with pytest.raises(ConfigError, match="an id is a goal's position"):
        env.select([case])


def test_notes_say_what_is_not_comparable_and_which_nouns(env):
    comparable, nouns = env.notes
    assert "not comparable with published" in comparable and "28 products" in comparable
    assert env.provenance()["nouns"] in nouns
