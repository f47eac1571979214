"""The mouse and the keyboard, as events of the DevTools protocol."""

import re
import unicodedata
from typing import Any

from vrl_plugins_envs.miniwob.devtools import Command
from vrl_plugins_envs.miniwob.syntax import Refusal

Point = tuple[float, float]

PAPER_KEYS = (
    *("enter", "space", "backspace", "arrowleft", "arrowright", "arrowup", "arrowdown"),
    *("ctrl+a", "ctrl+c", "ctrl+v"),
)
ALL_KEYS: tuple[str, ...] = (*PAPER_KEYS, "tab", "delete", "escape", "home", "end", "ctrl+x")
ALL_KEYS += ("shift+arrowleft", "shift+arrowright")

_CTRL, _SHIFT = 2, 8
_NAMED = {  # key, virtual key code, text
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
    **{side: f"arrow{side}" for side in ("left", "right", "up", "down")},
    **{f"shift+{side}": f"shift+arrow{side}" for side in ("left", "right")},
    **{"return": "enter", "esc": "escape", "selectall": "ctrl+a"},
    **{"copy": "ctrl+c", "paste": "ctrl+v", "cut": "ctrl+x"},
}
_US_KEYS = {  # virtual key code: the character, and the character with Shift
    **{48 + digit: f"{digit}{sign}" for digit, sign in enumerate(")!@#$%^&*(")},
    **{code: chr(code).lower() + chr(code) for code in range(65, 91)},
    **dict(enumerate((";:", "=+", ",<", "-_", ".>", "/?", "`~"), 186)),
    **dict(enumerate(("[{", "\\|", "]}", "'\""), 219)),
    32: " ",
}
_CHARACTERS = {
    character: (code, _SHIFT * shifted)
    for code, pair in _US_KEYS.items()
    for shifted, character in enumerate(pair)
}


def mouse(kind: str, point: Point, *, held: bool = False) -> Command:
    """`held` says whether the button is down after the event."""
    moves = kind == "mouseMoved"
    return "Input.dispatchMouseEvent", {
        "type": kind,
        "x": point[0],
        "y": point[1],
        "button": "none" if moves and not held else "left",
        "buttons": int(held),
        "clickCount": int(not moves),
    }


def key_name(spelling: str, offered: tuple[str, ...]) -> str:
    name = re.sub(r"[\s_-]", "", spelling.lower()) or ("space" if spelling == " " else "")
    name = re.sub(r"^(?:command|cmd|control|ctrl|meta)\+?(?=.$)", "ctrl+", name)
    name = _ALIASES.get(name, name)
    if name not in offered:
        raise Refusal(f"There is no such key. The keys are: {', '.join(offered)}.")
    return name


def press(name: str) -> list[Command]:
    if name == "ctrl+a":  # the named command does on macOS what the keys alone do elsewhere
        return _stroke("a", 65, "", _CTRL, commands=["selectAll"])
    shift, _, key = name.rpartition("+")
    return _stroke(*_NAMED[key], _SHIFT if shift else 0)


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
    return [("Input.dispatchKeyEvent", each) for each in (down, {"type": "keyUp", **event})]
