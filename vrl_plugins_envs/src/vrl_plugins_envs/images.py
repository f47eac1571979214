"""Pixels as the PNG that an episode's `picture` returns."""

import io
from typing import Any


def png(pixels: Any) -> bytes:
    """Encode an array of shape (height, width, 3) that holds numbers from 0 to 255."""
    import numpy as np
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(np.asarray(pixels, np.uint8)).save(file, "PNG")
    return file.getvalue()
