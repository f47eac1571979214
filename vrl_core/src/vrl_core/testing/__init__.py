"""For plugins' own tests: a scripted model, a tiny environment and the contract checks."""

from vrl_core.testing.doors import Doors
from vrl_core.testing.scripted import ScriptedModel

__all__ = ["Doors", "ScriptedModel"]
