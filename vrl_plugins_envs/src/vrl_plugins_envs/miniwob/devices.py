"""The mouse and the keyboard, as events of the DevTools protocol."""

import re
import unicodedata
from typing import Any

from vrl_plugins_envs.miniwob.syntax import Refusal

Point = tuple[float, float]
Command = tuple[str, dict[str, Any]]
"""A method of the DevTools protocol, and its parameters."""

_ARROWS = ("arrowleft", "arrowright", "arrowup", "arrowdown")
PAPER_KEYS = ("enter", "space", "backspace", *_ARROWS, "ctrl+a", "ctrl+c", "ctrl+v")
_FURTHER_KEYS = ("tab", "delete", "escape", "home", "end", "ctrl+x")
ALL_KEYS = (*PAPER_KEYS, *_FURTHER_KEYS, "shift+arrowleft", "shift+arrowright")

_CTRL, _SHIFT = 2, 8  # These are the protocol's bits for modifier keys.
_NAMED = {  # Each has the DOM's name for it, its key code, and the text that it types.
    "enter": ("Enter", 13, "\r"),
    "space": (" ", 32, " "),
    "backspace": ("Backspace", 8, ""),
    "arrowleft": ("ArrowLeft", 37, ""),
    "arrowup": ("ArrowUp", 38, ""),
    "arrowright": ("ArrowRight", 39, ""),
    "arrowdown": ("ArrowDown", 40, ""),
    "tab": ("Tab", 9, ""),
    "delete": ("Delete", 46, ""),
    "escape": ("Escape", 27, ""),
    "home": ("Home", 36, ""),
    "end": ("End", 35, ""),
}
_ALIASES = {
    "left": "arrowleft",
    "right": "arrowright",
    "up": "arrowup",
    "down": "arrowdown",
    "shift+left": "shift+arrowleft",
    "shift+right": "shift+arrowright",
    "return": "enter",
    "esc": "escape",
    "selectall": "ctrl+a",
    "copy": "ctrl+c",
    "paste": "ctrl+v",
    "cut": "ctrl+x",
}
_US_KEYS = {  # By key code, these are a key's character and its character with Shift.
    **{48 + digit: f"{digit}{sign}" for digit, sign in enumerate(")!@#$%^&*(")},
    **{code: chr(code).lower() + chr(code) for code in range(65, 91)},
    **dict(enumerate((";:", "=+", ",<", "-_", ".>", "/?", "`~"), start=186)),
    **dict(enumerate(("[{", "\\|", "]}", "'\""), start=219)),
    32: " ",
}
_CHARACTERS = {
    character: (code, modifiers)
    for code, characters in _US_KEYS.items()
    for character, modifiers in zip(characters, (0, _SHIFT), strict=False)
}
"""The key code and the modifiers that type each character on a US keyboard."""


def mouse(kind: str, point: Point, *, held: bool = False) -> Command:
    """Return one mouse event. `held` says whether the button is down after the event."""
    moves = kind == "mouseMoved"
    return "Input.dispatchMouseEvent", {
        "type": kind,
        "x": point[0],
        "y": point[1],
        "button": "none" if moves and not held else "left",
        "buttons": 1 if held else 0,
        "clickCount": 0 if moves else 1,
    }


def key_name(spelling: str, offered: tuple[str, ...]) -> str:
    """Return the offered key that a model means, such as "ctrl+a" for "Command-A"."""
    name = "space" if spelling == " " else re.sub(r"[\s_-]", "", spelling.lower())
    name = re.sub(r"^(?:command|cmd|control|ctrl|meta)\+?(?=.$)", "ctrl+", name)
    name = _ALIASES.get(name, name)
    if name not in offered:
        raise Refusal(f"There is no such key. The keys are: {', '.join(offered)}.")
    return name


def press(name: str) -> list[Command]:
    """Return the events that press and release a key, given its name in `ALL_KEYS`."""
    if name == "ctrl+a":  # The named command does on macOS what the keys alone do elsewhere.
        return _stroke("a", 65, "", _CTRL, commands=["selectAll"])
    key, code, text = _NAMED[name.removeprefix("shift+")]
    return _stroke(key, code, text, _SHIFT if name.startswith("shift+") else 0)


def type_text(text: str) -> list[Command]:
    commands = []
    for character in text.replace("\r\n", "\n"):
        if character == "\n":
            commands += press("enter")
        elif unicodedata.category(character) == "Cc":
            raise Refusal("The text has a control character. Use press for special keys.")
        else:
            code, modifiers = _CHARACTERS.get(character, (0, 0))
            commands += _stroke(character, code, character, modifiers)
    return commands


def _stroke(key: str, code: int, text: str, modifiers: int = 0, **more: Any) -> list[Command]:
    event = {"key": key, "windowsVirtualKeyCode": code, "modifiers": modifiers}
    down = {"type": "keyDown" if text else "rawKeyDown", "text": text, **event, **more}
    up = {"type": "keyUp", **event}
    return [("Input.dispatchKeyEvent", down), ("Input.dispatchKeyEvent", up)]
