"""Gymnasium environments as a third party would write them."""

import threading

import gymnasium
import numpy as np
from gymnasium import spaces


class Password(gymnasium.Env):
    """Text in and out, with an action space that is too narrow for its own solution."""

    observation_space = action_space = spaces.Text(20)

    def reset(self, *, seed=None, options=None):
        return "A door.", {"task": f"Say: open {seed}", "actions": ["knock"], "secret": "hunter2"}

    def step(self, action):
        if action == "crash" or not action.isascii():
            raise ValueError(action)
        opened = np.bool_(action.startswith("open "))
        info = {"door": {"open": opened}, "secret": "hunter2"}
        return "It opens." if opened else "Nothing.", 0, opened or action == "leave", False, info


class Dial(gymnasium.Env):
    """Turn it to 2. Its picture is as bright as its position is high."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 1}  # noqa: RUF012
    observation_space = spaces.Box(0, 255, (40, 40, 3), np.uint8)
    action_space = spaces.Discrete(3, start=-1)
    meeting: threading.Barrier | None = None

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        self.position = (options or {}).get("position", 0)
        return self.render(), {}

    def step(self, action):
        if self.meeting:
            self.meeting.wait(20)
        self.position += action
        return self.render(), 0.1, self.position == 2, False, {}

    def render(self):
        return np.full((40, 40, 3), 100 + self.position, np.uint8)


class Tensor:
    """What torch and JAX have in common with numpy."""

    def __init__(self, values):
        self.values = values

    def __array__(self):
        raise TypeError("It is on a GPU.")

    def tolist(self):
        return self.values


class TensorDoor(Password):
    def step(self, action):
        return Tensor([0.5, 2.0]), 0, True, False, {"door": {"open": Tensor(True)}}


class FarDoor(Password):
    """A client of a service that is down. Its action says how it passes that on."""

    def step(self, action):
        if action == "raise it":
            raise ConnectionRefusedError("the service is down")
        if action == "wrap it":
            raise ValueError("the service is down") from ConnectionRefusedError()
        raise RuntimeError("the service is down")


gymnasium.register("tests/FarDoor-v0", FarDoor)
gymnasium.register("tests/TensorDoor-v0", TensorDoor)
gymnasium.register("tests/Password-v0", Password)
gymnasium.register("tests/Dial-v0", Dial)
