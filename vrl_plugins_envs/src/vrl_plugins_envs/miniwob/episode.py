"""One trial: an action becomes real input to the page, then page time moves on."""

import base64
import time
from typing import Any

import attrs

from vrl_core import Episode, StepResult
from vrl_plugins_envs.miniwob import blocks, devices, syntax
from vrl_plugins_envs.miniwob.devices import Point, mouse
from vrl_plugins_envs.miniwob.devtools import Command
from vrl_plugins_envs.miniwob.syntax import Action, Refusal
from vrl_plugins_envs.miniwob.tab import HEIGHT, OUTSIDE, WIDTH, Tab

SECONDS_PER_ACTION = 1
LONGEST_WAIT = 60
MAX_FIELD = 2000
"""The most characters in one field. Pasting a field into itself doubles it every time."""
_DRAG_MOVES = 8
_EDITING_KEYS = ("backspace", "delete", "ctrl+v", "ctrl+x")


@attrs.define
class MiniWoBEpisode(Episode):
    task: str
    observation: str
    _tab: Tab
    _size: tuple[int, int]
    _further: bool
    """The family is not one of the paper's, so it takes every action and key."""
    _passing: float
    """The least raw reward that is a success."""
    _last: StepResult = attrs.field(init=False)
    """The result of the last action that was done, without any note on it."""
    _focus: str | None = attrs.field(default=None, init=False)
    """What has the focus: "nothing", "read-only" or "other". None until the first action."""
    _filled: int = attrs.field(default=0, init=False)
    _clipboard: str = attrs.field(default="", init=False)
    _pointer: Point | None = attrs.field(default=None, init=False)
    _held: bool = attrs.field(default=False, init=False)
    _key_time: float = attrs.field(factory=time.time, init=False)

    def __attrs_post_init__(self) -> None:
        self._last = StepResult(self.observation)

    async def step(self, action: str) -> StepResult:
        if self._last.done:
            return attrs.evolve(self._last, valid=False)
        offered = syntax.ALL_ACTIONS if self._further else syntax.PAPER_ACTIONS
        try:
            if len(blocks.actions_in(action)) > 1:
                raise Refusal("Nothing in this block was done. Send one action at a time.")
            parsed = syntax.parse(action, offered)
            note = await self._perform(parsed)
        except Refusal as refusal:
            error = f"Error: {refusal}"
            return StepResult(f"{error}\n{self._last.observation}", valid=False, brief=error)
        seconds = parsed.numbers[0] if parsed.name == "wait" else SECONDS_PER_ACTION
        state = await self._tab.call("observe", 1000 * seconds)
        self._last = self._judge(state)
        self._filled, self._focus = state.get("filled", 0), state.get("focus")
        if not note:
            return self._last
        observation = f"Note: {note}\n{self._last.observation}"
        return attrs.evolve(self._last, observation=observation, brief=f"Note: {note}")

    async def actions(self) -> dict[str, str]:
        return {} if self._last.done else dict(await self._tab.call("choices"))

    async def picture(self) -> bytes:
        if not self._pointer:  # it is where the tab's last trial left it, and may shade a button
            await self._tab.send([mouse("mouseMoved", OUTSIDE)])
        await self._tab.call("reveal")
        clip = {"x": 0, "y": 0, "width": self._size[0], "height": self._size[1], "scale": 1}
        [shot] = await self._tab.send([("Page.captureScreenshot", {"clip": clip})])
        return base64.b64decode(shot["data"])

    def _judge(self, state: dict[str, Any]) -> StepResult:
        if not state["done"]:
            return StepResult(state["html"], brief="Done.")
        reward = float(state.get("reward") or 0)  # JSON has no NaN, which a few pages can pay
        success = reward >= self._passing
        told = f"The episode is over: the task was {'solved' if success else 'not solved'}."
        return StepResult(told, done=True, success=success, reward=reward)

    async def _perform(self, action: Action) -> str | None:
        """Send an action's input to the page. Return a note if it may not do what was meant."""
        match action.name, action.numbers:
            case "click_xpath" | "click_option" | "movemouse", _:
                target = await self._tab.call("aim", action.name, action.text)
                if action.name == "movemouse":
                    await self._mouse(target["point"])
                elif target["point"]:
                    await self._mouse(target["point"], True, False)
                return _note_on_target(action, target["matches"], target["description"])
            case "type", _:
                self._check_writable()
                await self._keys(devices.type_text(action.text), len(action.text))
                if self._focus == "nothing":
                    return "No field has the focus. Click a field before you type."
            case "press", _:
                await self._press(action.text)
            case "click_at", (x, y):
                await self._mouse(_on_page(x, y), True, False)
            case "move_to", (x, y):
                await self._mouse(_on_page(x, y))
            case "drag", (x1, y1, x2, y2):
                await self._drag(_on_page(x1, y1), _on_page(x2, y2))
            case "mouse_down" | "mouse_up", _:
                if not self._pointer:
                    raise Refusal("Move the mouse onto the page first.")
                await self._mouse(self._pointer, action.name == "mouse_down")
            case "scroll", (pixels,):
                await self._tab.call("scroll", action.text, pixels)
            case "wait", (seconds,) if not 0 < seconds <= LONGEST_WAIT:
                raise Refusal(f"Wait for more than 0 and at most {LONGEST_WAIT} seconds.")
        return None

    async def _mouse(self, point: Point, *buttons: bool) -> None:
        """Move there, then put the button in each of these states: down or up."""
        commands = [mouse("mouseMoved", point, held=self._held)]
        for down in buttons:
            if down != self._held:
                commands.append(
                    mouse("mousePressed" if down else "mouseReleased", point, held=down)
                )
            self._held = down
        self._pointer = point
        await self._tab.send(commands)

    async def _drag(self, start: Point, end: Point) -> None:
        """Each move is awaited, or the browser would merge some of them."""
        await self._mouse(start, True)
        for share in (move / _DRAG_MOVES for move in range(1, _DRAG_MOVES + 1)):
            x, y = (round(a + (b - a) * share) for a, b in zip(start, end, strict=True))
            await self._mouse((x, y))
        await self._mouse(end, False)

    async def _press(self, spelling: str) -> None:
        """The browser has one clipboard for all its tabs, so each trial keeps its own here."""
        key = devices.key_name(spelling, devices.ALL_KEYS if self._further else devices.PAPER_KEYS)
        if key in _EDITING_KEYS:
            self._check_writable()
        if key == "ctrl+v":
            if self._clipboard:
                self._check_room(len(self._clipboard))
                await self._tab.send([("Input.insertText", {"text": self._clipboard})])
        elif key in ("ctrl+c", "ctrl+x"):
            selected = await self._tab.call("selection")
            self._clipboard = selected or self._clipboard
            if selected and key == "ctrl+x":
                await self._keys(devices.press("delete"))
        else:
            await self._keys(devices.press(key))

    async def _keys(self, commands: list[Command], characters: int = 0) -> None:
        """A list joins keys that come within a second into one search, so their times are set."""
        self._check_room(characters)
        self._key_time += 2
        stamp = {"timestamp": self._key_time}
        await self._tab.send([(method, event | stamp) for method, event in commands])

    def _check_writable(self) -> None:
        if self._focus == "read-only":
            raise Refusal("The field that has the focus is read-only, so keys cannot change it.")

    def _check_room(self, characters: int) -> None:
        if characters and self._filled + characters > MAX_FIELD:
            raise Refusal(f"A field holds at most {MAX_FIELD} characters.")


def _note_on_target(action: Action, matches: int, description: str) -> str | None:
    if matches == 1:
        return None
    done = "The mouse went to" if action.name == "movemouse" else "The click went to"
    return f"{matches} elements match. {done} the first: {description}"


def _on_page(x: float, y: float) -> Point:
    if not (0 <= round(x) < WIDTH and 0 <= round(y) < HEIGHT):
        raise Refusal(f"The point ({x:g}, {y:g}) is off the page.")
    return round(x), round(y)
