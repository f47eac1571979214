"""Keeps the calls in flight within the system's limit on open files, which is 256 on macOS.

A process at that limit can send a call, and then be unable to read or store its reply.
"""

import contextlib
import sys

KEPT_FREE = 96
"""This many files are left for the store, imports, browsers and whatever plugins open."""
WANTED = (65_536, 10_240)
"""These limits are asked for in turn. macOS refuses the first, whatever its hard limit says."""


def connections_allowed(concurrency: int, models: int) -> int:
    """Raise the limit as far as allowed, and return how many calls each model may have open."""
    if sys.platform == "win32":
        return concurrency
    import resource

    import psutil

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in WANTED:
        if hard != resource.RLIM_INFINITY:
            wanted = min(wanted, hard)
        if soft != resource.RLIM_INFINITY and soft < wanted:
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
                soft = wanted
    if soft == resource.RLIM_INFINITY:
        return concurrency
    free = soft - psutil.Process().num_fds() - KEPT_FREE
    # Each model keeps a pool of its own, and a connection that is closing still holds its file.
    return max(1, min(concurrency, free * 3 // 4 // max(1, models)))
