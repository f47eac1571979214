"""Options of the environment `gymnasium` for a few tasks, and a way to play them."""

from vrl_core import build_environment
from vrl_plugins_envs.gymnasium import Gymnasium

LAKE = {
    "id": "FrozenLake-v1",
    "kwargs": {"is_slippery": False, "desc": ["SG", "HF"]},
    "task": "Cross.",
    "actions": ["left", "down", "right", "up"],
    "success": {"min_reward": 1},
}
POLE = {"id": "CartPole-v1", "task": "Balance.", "success": {"when": "ended", "min_return": 3}}
DOOR = {"id": "tests.envs.simulators:tests/Password-v0", "success": {"info": {"door.open": True}}}
DIAL = {
    "id": "tests.envs.simulators:tests/Dial-v0",
    "task": "Turn the dial to 2.",
    "success": {"when": "terminated"},
    "pictures": True,
}


def build(base, **options):
    return build_environment(Gymnasium, base | options)[:2]


def play(base, *actions, **options):
    environment, cases = build(base, **options)
    with environment.open(cases[0], 1) as episode:
        return [episode.step(action) for action in actions]
