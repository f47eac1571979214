"""Runs one trace for `require_repeatable`. It reads its job, pickled, from standard input."""

import asyncio
import os
import pickle
import sys

from vrl_core.runtime.plugins.configured import Configured
from vrl_core.runtime.plugins.registry import find

if __name__ == "__main__":
    with os.fdopen(os.dup(1), "wb") as answer:
        os.dup2(2, 1)  # Whatever the plugin prints must not land in the answer.
        trace, kind, address, arguments = pickle.load(sys.stdin.buffer)
        pickle.dump(asyncio.run(trace(Configured(find(kind, address), arguments))), answer)
