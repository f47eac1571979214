"""One trial: an action becomes real input to the page, then page time moves on."""

import base64
from typing import Any

import attrs

from vrl_core import Episode, StepResult
from vrl_plugins_envs.miniwob import devices, syntax
from vrl_plugins_envs.miniwob.devices import Point, mouse
from vrl_plugins_envs.miniwob.devtools import Command
from vrl_plugins_envs.miniwob.syntax import Action, Refusal
from vrl_plugins_envs.miniwob.tab import OUTSIDE, Tab

SECONDS_PER_ACTION = 1
LONGEST_WAIT = 60
_DRAG_MOVES = 8


@attrs.define
class MiniWoBEpisode(Episode):
    task: str
    observation: str
    _tab: Tab
    _further: bool
    """The family is not one of the paper's, so it takes every action and key."""
    _passing: float
    """The least raw reward that is a success."""
    _last: StepResult = attrs.field(init=False)
    _clipboard: str = attrs.field(default="", init=False)
    _pointer: Point = attrs.field(default=(0, 0), init=False)
    _held: bool = attrs.field(default=False, init=False)

    def __attrs_post_init__(self) -> None:
        self._last = StepResult(self.observation)

    async def step(self, action: str) -> StepResult:
        if self._last.done:
            return attrs.evolve(self._last, valid=False)
        offered = syntax.ALL_ACTIONS if self._further else syntax.PAPER_ACTIONS
        try:
            seconds = await self._perform(syntax.parse(action, offered))
        except Refusal as refusal:
            return StepResult(f"Error: {refusal}\n{self._last.observation}", valid=False)
        self._last = self._judge(await self._tab.call("observe", 1000 * seconds))
        return self._last

    async def actions(self) -> dict[str, str]:
        return {} if self._last.done else dict(await self._tab.call("choices"))

    async def picture(self) -> bytes:
        clip = {"x": 0, "y": 0, "width": 160, "height": 210, "scale": 1}
        [shot] = await self._tab.send([("Page.captureScreenshot", {"clip": clip})])
        return base64.b64decode(shot["data"])

    def _judge(self, state: dict[str, Any]) -> StepResult:
        if not state["done"]:
            return StepResult(state["html"])
        reward = float(state["reward"] or 0)
        success = reward >= self._passing
        told = f"The episode is over: the task was {'solved' if success else 'not solved'}."
        return StepResult(told, done=True, success=success, reward=reward)

    async def _perform(self, action: Action) -> float:
        """Do it, and say how many seconds of page time follow."""
        commands: list[Command] = []
        match action.name, action.numbers:
            case "click_xpath" | "click_option", _:
                if point := await self._tab.call("locate", action.text, True):
                    commands = self._click(point)
            case "movemouse", _:
                commands = self._move(await self._tab.call("locate", action.text, False))
            case "type", _:
                commands = devices.type_text(action.text)
            case "press", _:
                commands = await self._press(action.text)
            case "click_at", (x, y):
                commands = self._click((x, y))
            case "move_to", (x, y):
                commands = self._move((x, y))
            case "drag", (x1, y1, x2, y2):
                commands = self._move((x1, y1)) + self._button(True)
                for share in (move / _DRAG_MOVES for move in range(1, _DRAG_MOVES + 1)):
                    commands += self._move((x1 + (x2 - x1) * share, y1 + (y2 - y1) * share))
                commands += self._button(False)
            case "mouse_down" | "mouse_up", _:
                commands = self._button(action.name == "mouse_down")
            case "scroll", (pixels,):
                await self._tab.call("scroll", action.text, pixels)
            case "wait", (seconds,):
                if not 0 < seconds <= LONGEST_WAIT:
                    raise Refusal(f"Wait for more than 0 and at most {LONGEST_WAIT} seconds.")
                return seconds
        await self._tab.send(commands)
        return SECONDS_PER_ACTION

    def _move(self, point: Point) -> list[Command]:
        self._pointer = point
        return [mouse("mouseMoved", point, held=self._held)]

    def _button(self, down: bool) -> list[Command]:
        if down == self._held:
            return []
        self._held = down
        return [mouse("mousePressed" if down else "mouseReleased", self._pointer, held=down)]

    def _click(self, point: Point) -> list[Command]:
        return self._move(point) + self._button(True) + self._button(False)

    async def _press(self, spelling: str) -> list[Command]:
        """The browser has one clipboard for all its tabs, so each trial keeps its own here."""
        key = devices.key_name(spelling, devices.ALL_KEYS if self._further else devices.PAPER_KEYS)
        if key == "ctrl+v":
            return [("Input.insertText", {"text": self._clipboard})] if self._clipboard else []
        if key not in ("ctrl+c", "ctrl+x"):
            return devices.press(key)
        selected = await self._tab.call("selection")
        self._clipboard = selected or self._clipboard
        return devices.press("delete") if selected and key == "ctrl+x" else []
