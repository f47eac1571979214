"""Turns a cell of any format into text."""

import json
import math
import unicodedata
from typing import Any


def text_of(cell: Any) -> str:
    """Return the cell as it would be typed. A missing value is the empty text."""
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, list):
        return f"[{', '.join(map(text_of, cell))}]" if cell else ""
    if isinstance(cell, bool | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return unicodedata.normalize("NFC", str(cell)).replace("\N{NO-BREAK SPACE}", " ").strip()
