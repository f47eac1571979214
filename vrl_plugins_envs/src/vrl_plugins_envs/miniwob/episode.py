"""One trial: an action becomes real input to the page, then page time moves on."""

import base64
import time
from typing import Any

import attrs

from vrl_core import Episode, StepResult
from vrl_plugins_envs.miniwob import blocks, devices, syntax
from vrl_plugins_envs.miniwob.devices import Command, Point, mouse
from vrl_plugins_envs.miniwob.syntax import Action, Refusal
from vrl_plugins_envs.miniwob.tab import HEIGHT, OUTSIDE, WIDTH, Tab

SECONDS_PER_ACTION = 1
LONGEST_WAIT = 60
MAX_FIELD = 2000
"""The most characters in one field. Pasting a field into itself doubles it every time."""
_DRAG_MOVES = 8
_DOWN, _UP = True, False
"""The states of the mouse button."""
_EDITING_KEYS = ("backspace", "delete", "ctrl+v", "ctrl+x")
_READ_ONLY = "The field that has the focus is read-only, so keys cannot change it."


@attrs.define
class MiniWoBEpisode(Episode):
    task: str
    observation: str
    _tab: Tab
    _picture_size: tuple[int, int]
    """The width and height of a picture."""
    _beyond_paper: bool
    """The family is not one of the paper's, so it takes every action and key."""
    _passing_reward: float
    """The least raw reward that is a success."""
    _last: StepResult = attrs.field(init=False)
    """The result of the last action that was done, without any note on it."""
    _focus: str | None = attrs.field(default=None, init=False)
    """What has the focus: "nothing", "read-only" or "other". None until the first action."""
    _field_length: int = attrs.field(default=0, init=False)
    """How many characters the focused field holds."""
    _lists_choices: bool = attrs.field(default=False, init=False)
    """Once `actions` has been called, each observation brings them, which saves a round trip."""
    _choices: list[tuple[str, str]] | None = attrs.field(default=None, init=False)
    _clipboard: str = attrs.field(default="", init=False)
    _pointer: Point | None = attrs.field(default=None, init=False)
    _button_is_down: bool = attrs.field(default=False, init=False)
    """Whether the mouse button is down."""
    _key_time: float = attrs.field(factory=time.time, init=False)

    def __attrs_post_init__(self) -> None:
        self._last = StepResult(self.observation)

    async def step(self, action: str) -> StepResult:
        if self._last.done:
            return attrs.evolve(self._last, valid=False)
        self._choices = None
        try:
            parsed = self._parse(action)
            note = await self._perform(parsed)
        except Refusal as refusal:
            return self._error(str(refusal))
        before = self._last.observation
        await self._observe(parsed.numbers[0] if parsed.name == "wait" else SECONDS_PER_ACTION)
        # Keys are sent to a read-only field all the same, since a date picker listens for them.
        if note == _READ_ONLY and self._last.observation == before:
            return self._error(note)
        if not note:
            return self._last
        observation = f"Note: {note}\n{self._last.observation}"
        return attrs.evolve(self._last, observation=observation, brief=f"Note: {note}")

    async def actions(self) -> dict[str, str]:
        if self._last.done:
            return {}
        self._lists_choices = True
        if self._choices is None:
            return dict(await self._tab.call("choices"))
        return dict(self._choices)

    async def picture(self) -> bytes:
        # The mouse may still be where the last trial left it, and shade a button.
        if not self._pointer:
            await self._tab.send([mouse("mouseMoved", OUTSIDE)])
        await self._tab.call("reveal")
        clip = {
            "x": 0,
            "y": 0,
            "width": self._picture_size[0],
            "height": self._picture_size[1],
            "scale": 1,
        }
        [shot] = await self._tab.send([("Page.captureScreenshot", {"clip": clip})])
        return base64.b64decode(shot["data"])

    def _parse(self, action: str) -> Action:
        if len(blocks.actions_in(action)) > 1:
            raise Refusal("Nothing in this block was done. Send one action at a time.")
        return syntax.parse(
            action, syntax.ALL_ACTIONS if self._beyond_paper else syntax.PAPER_ACTIONS
        )

    def _error(self, reason: str) -> StepResult:
        error = f"Error: {reason}"
        return StepResult(f"{error}\n{self._last.observation}", valid=False, brief=error)

    async def _observe(self, seconds: float) -> None:
        """Let page time pass, and take in the page's new state."""
        state = await self._tab.call("observe", 1000 * seconds, self._lists_choices)
        self._last = self._result_of(state)
        self._field_length = state.get("filled", 0)
        self._focus = state.get("focus")
        self._choices = state.get("choices")

    def _result_of(self, state: dict[str, Any]) -> StepResult:
        if not state["done"]:
            return StepResult(state["html"], brief="Done.")
        reward = float(state.get("reward") or 0)  # A few pages can pay NaN, which comes as None.
        success = reward >= self._passing_reward
        ending = f"The episode is over: the task was {'solved' if success else 'not solved'}."
        return StepResult(ending, done=True, success=success, reward=reward)

    async def _perform(self, action: Action) -> str | None:
        """Send an action's input to the page. Return a note if it may not do what was meant."""
        match action.name, action.numbers:
            case "click_xpath" | "click_option" | "movemouse", _:
                target = await self._tab.call("aim", action.name, action.text)
                if action.name == "movemouse":
                    await self._mouse(target["point"])
                elif target["point"]:  # An option has none, and is chosen already.
                    await self._mouse(target["point"], _DOWN, _UP)
                return _note_on_target(action, target["matches"], target["description"])
            case "type", _:
                events = devices.type_text(action.text)
                self._check_room(len(action.text))
                await self._keys(events)
                if self._focus == "nothing":
                    return "No field has the focus. Click a field before you type."
                if self._focus == "read-only":
                    return _READ_ONLY
            case "press", _:
                offered = devices.ALL_KEYS if self._beyond_paper else devices.PAPER_KEYS
                key = devices.key_name(action.text, offered)
                await self._press(key)
                if self._focus == "read-only" and key in _EDITING_KEYS:
                    return _READ_ONLY
            case "click_at", (x, y):
                await self._mouse(_on_page(x, y), _DOWN, _UP)
            case "move_to", (x, y):
                await self._mouse(_on_page(x, y))
            case "drag", (x1, y1, x2, y2):
                await self._drag(_on_page(x1, y1), _on_page(x2, y2))
            case "mouse_down" | "mouse_up", _:
                if not self._pointer:
                    raise Refusal("Move the mouse onto the page first.")
                await self._mouse(self._pointer, _DOWN if action.name == "mouse_down" else _UP)
            case "scroll", (pixels,):
                await self._tab.call("scroll", action.text, pixels)
            case "wait", (seconds,) if not 0 < seconds <= LONGEST_WAIT:
                raise Refusal(f"Wait for more than 0 and at most {LONGEST_WAIT} seconds.")
        return None

    async def _mouse(self, point: Point, *states: bool) -> None:
        """Move the mouse to a point, then put its button in each of `states` in turn."""
        commands = [mouse("mouseMoved", point, held=self._button_is_down)]
        for down in states:
            if down != self._button_is_down:
                kind = "mousePressed" if down else "mouseReleased"
                commands.append(mouse(kind, point, held=down))
            self._button_is_down = down
        self._pointer = point
        await self._tab.send(commands)

    async def _drag(self, start: Point, end: Point) -> None:
        """Press, move and release. Each move is awaited, or the browser would merge some of
        them."""
        await self._mouse(start, _DOWN)
        for move in range(1, _DRAG_MOVES + 1):
            share = move / _DRAG_MOVES
            x, y = (round(a + (b - a) * share) for a, b in zip(start, end, strict=True))
            await self._mouse((x, y))
        await self._mouse(end, _UP)

    async def _press(self, key: str) -> None:
        """Press a key. Copy and paste use this trial's own clipboard, since tabs share the
        browser's."""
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

    async def _keys(self, commands: list[Command]) -> None:
        """Send key events, dated two seconds after those of the last action.

        A `<select>` joins keys that come within a second into one search. With real times, the
        model's latency would decide which option is found.
        """
        self._key_time += 2
        stamp = {"timestamp": self._key_time}
        await self._tab.send([(method, event | stamp) for method, event in commands])

    def _check_room(self, characters: int) -> None:
        if characters and self._field_length + characters > MAX_FIELD:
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
