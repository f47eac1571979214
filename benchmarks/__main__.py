"""Every benchmark, or those named, one after another: `python -m benchmarks [--full] [NAME...]`."""

import subprocess
import sys

from benchmarks.figures import PEERS

NAMES = [
    "overhead",
    "endpoint",
    "latency",
    "scale",
    "interfaces",
    "long_trials",
    "prefixes",
    "miniwob",
    "paper_miniwob",
    "blocks",
    "webshop",
    "alfworld",
    "libero",
    "adapter",
    "local_model",
    "coverage",
    "stopping",
    "looks",
    "streams",
    "caps",
    "forecasts",
    "published",
    "reports",
    "viewer",
]

flags = [each for each in sys.argv[1:] if each == "--full"]
chosen = [each for each in sys.argv[1:] if each not in flags] or NAMES
if unknown := sorted(set(chosen) - set(NAMES)):
    sys.exit(f"There is no benchmark {unknown[0]!r}. Choose from: {', '.join(NAMES)}.")
failed = []
for name in chosen:
    print(f"\n== {name} ==", flush=True)
    command = [sys.executable, "-m", f"benchmarks.{name}", *flags]
    if subprocess.run(command, cwd=PEERS.parent, check=False).returncode:
        failed.append(name)
if failed:
    sys.exit(f"\nThese did not run to the end: {', '.join(failed)}.")
