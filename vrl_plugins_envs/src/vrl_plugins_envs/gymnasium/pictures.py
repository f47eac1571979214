"""Turns "rgb_array" renders into PNGs.

Most environments draw with pygame, whose state is shared by the whole process. So only one thread
at a time may draw or close an environment.
"""

import importlib.util
import os
import sys
import threading
from typing import Any

import gymnasium
import numpy as np

from vrl_core import ConfigError
from vrl_plugins_envs.images import png

HEADLESS = {
    "SDL_VIDEODRIVER": "dummy",
    "SDL_AUDIODRIVER": "dummy",
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",
}
"""These keep pygame from opening a window, which macOS forbids off the main thread."""
_DRAWING = threading.Lock()


def prepare() -> None:
    if not importlib.util.find_spec("PIL"):
        raise ConfigError("pictures: they need Pillow. Install it: pip install pillow")
    for name, value in HEADLESS.items():
        os.environ.setdefault(name, value)


def draw(env: gymnasium.Env[Any, Any]) -> bytes:
    with _DRAWING:
        pixels = np.array(env.render(), np.uint8)
    return png(pixels)


def close(env: gymnasium.Env[Any, Any]) -> None:
    with _DRAWING:
        env.close()
        # Gymnasium's own environments shut pygame down on closing, for the open ones too.
        if pygame := sys.modules.get("pygame"):
            pygame.font.init()
