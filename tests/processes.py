"""Starts other processes, and waits for what they do."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import psutil

VRL = [sys.executable, "-m", "vrl_core"]


def vrl_process(*arguments, env=None, **options):
    command = [*VRL, *map(str, arguments)]
    env = {**os.environ, **(env or {})}
    return subprocess.run(command, capture_output=True, text=True, env=env, check=False, **options)


@contextlib.contextmanager
def signals_heeded():
    """A process that is started in this block does not inherit an ignored SIGINT or SIGHUP."""
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGHUP") if hasattr(signal, name)]
    ignored = [number for number in numbers if signal.getsignal(number) == signal.SIG_IGN]
    for number in ignored:
        signal.signal(number, lambda *_: None)
    try:
        yield
    finally:
        for number in ignored:
            signal.signal(number, signal.SIG_IGN)


def wait_until(holds):
    deadline = time.monotonic() + 240
    while not (result := holds()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)
    return result


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def python(*arguments, env=None, **options):
    """Return what this Python prints when it is given these arguments. It has to succeed."""
    command, env = [sys.executable, *arguments], {**os.environ, **(env or {})}
    done = subprocess.run(command, capture_output=True, text=True, env=env, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
