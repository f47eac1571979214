"""Reads a file that a user has typed or saved."""

import json
from pathlib import Path

from vrl_core.contract.errors import ConfigError


def read_text(path: Path, most_mb: int = 16) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(most_mb * 10**6 + 1)
        if len(data) > most_mb * 10**6:
            raise ConfigError(f"{path} is over the limit of {most_mb} MB. Split it.")
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    except ValueError:
        raise ConfigError(
            f"{path} is not text in UTF-8. Save it again as UTF-8 (in Excel, as CSV UTF-8)."
        ) from None
