"""Runs episodes in another Python, for simulators whose dependencies clash with vrl's.

A benchmark brings a *driver*: one file with a class `Driver`, whose methods run in the other
interpreter. It may import what is installed there, and nothing of vrl. Drivers, `serve.py`,
`wire.py` and `blame.py` keep to Python 3.8.
"""

from vrl_plugins_envs.workers.pool import Pool
from vrl_plugins_envs.workers.worker import DriverError, Worker, interpreter

__all__ = ["DriverError", "Pool", "Worker", "interpreter"]
