"""Finds the processes of the browsers that a test has started."""

import contextlib
import time

import psutil


def browser_processes(parent=None):
    found = []
    for child in psutil.Process(parent).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if "chrom" in child.name().lower() or "headless" in child.name():
                found.append(child)
    return found


def survivors(processes):
    def alive(process):
        with contextlib.suppress(psutil.Error):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + 20
    while (left := list(filter(alive, processes))) and time.monotonic() < deadline:
        time.sleep(0.05)
    return left


def signal_all(processes, number, only=""):
    for process in processes:
        with contextlib.suppress(psutil.Error):
            command = " ".join(process.cmdline())
            if only in (command if "--type=" in command else "main"):
                process.send_signal(number)
