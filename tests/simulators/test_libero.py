"""The real simulator. The policy and the model are scripted, so no figure here is a finding."""

import contextlib

import pytest

from benchmarks import libero_peer
from vrl_core import build_environment
from vrl_plugins_envs.libero import Libero
from vrl_plugins_envs.libero.environment import STEP_LIMITS, wording
from vrl_plugins_envs.libero.scripted import policy_server

STOVE = "KITCHEN_SCENE3_turn_on_the_stove_and_put_the_moka_pot_on_it"
DRAWER = "KITCHEN_SCENE4_put_the_black_bowl_in_the_bottom_drawer_of_the_cabinet_and_close_it"


@pytest.fixture(scope="session")
def python():
    return libero_peer.libero_python()


@contextlib.asynccontextmanager
async def libero(python, url, suite):
    environment, cases, _ = build_environment(
        Libero, {"python": python, "suite": suite, "policy": url}
    )
    try:
        yield environment, {(case.family, int(case.state)): case for case in cases}
    finally:
        await environment.close()


def test_the_five_suites_have_their_tasks_and_openpis_wording(python):
    with policy_server() as url:
        built = {
            suite: build_environment(Libero, {"python": python, "suite": suite, "policy": url})
            for suite in STEP_LIMITS
        }
    assert [len(cases) for _, cases, _ in built.values()] == [500, 500, 500, 500, 4500]
    words = {wording(case.family) for _, cases, _ in built.values() for case in cases}
    assert all(each.islower() for each in words)
    assert "turn on the stove and put the moka pot on it" in words


async def test_a_case_starts_alike_after_other_cases_and_in_another_process(python):
    """The drawer's task has fixtures, and a sampler that LIBERO adds again at every reset."""

    async def start(name, state):
        async with environment.open(cases[name, state], 1) as episode:
            seen = episode.start_fingerprint, episode.observation, await episode.picture()
            after = await episode.step('run("fetch the soup", 5)')
            return *seen, after.observation, await episode.picture()

    with policy_server() as url:
        async with libero(python, url, "libero_10") as (environment, cases):
            first, other_state = await start(DRAWER, 0), await start(DRAWER, 1)
            assert await start(DRAWER, 0) == first
        async with libero(python, url, "libero_10") as (environment, cases):
            await start(STOVE, 0)
            assert await start(DRAWER, 0) == first
    assert other_state[0] != first[0] and other_state[2] != first[2]


@pytest.mark.parametrize(
    ("suite", "name", "steps"),
    [
        ("libero_10", DRAWER, 10),
        ("libero_object", "pick_up_the_alphabet_soup_and_place_it_in_the_basket", 55),
    ],
)
async def test_our_requests_are_those_of_openpis_evaluation(python, suite, name, steps):
    """By step 50 the hand has met the can, where a difference in a last bit would have grown."""
    frames = []
    with policy_server(frames=frames) as url:
        async with (
            libero(python, url, suite) as (environment, cases),
            environment.open(cases[name, 3], 1) as episode,
        ):
            await episode.step(f'run("fetch the soup", {steps})')
        theirs = {"suite": suite, "name": name, "state": 3, "prompt": "fetch the soup"}
        libero_peer.play(url, [theirs | {"steps": steps}])
    calls = steps // 5
    assert frames[:calls] == frames[calls:] and len(set(frames)) == calls
