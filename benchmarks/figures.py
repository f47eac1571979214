"""What every benchmark shares: how a figure is printed, and where a peer is installed."""

import os
import subprocess
import sys
from pathlib import Path

PEERS = Path(__file__).parent.parent / ".peers"


def show(name, value, unit="", *, at_least=None, at_most=None):
    """Print one measured figure, and whether it meets its target."""
    target = ""
    if at_least is not None:
        target = f"at least {at_least:g}: {'met' if value >= at_least else 'MISSED'}"
    if at_most is not None:
        target = f"at most {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
    print(f"{name:<64} {value:>10.4g} {unit:<6} {target}".rstrip(), flush=True)


def peer_python(name, *requirements):
    """The interpreter of an environment that holds only this peer. It is made on first use."""
    home = PEERS / name
    python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    stamp, wanted = home / "requirements.txt", "\n".join(requirements)
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing the peer {name}...", file=sys.stderr)
        uv = [sys.executable, "-m", "uv", "--no-config", "--quiet"]
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, home], check=True)
        install = ["pip", "install", "--compile-bytecode", "--python", python, *requirements]
        subprocess.run([*uv, *install], check=True)
        stamp.write_text(wanted)
    return python
