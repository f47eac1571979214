"""A tiny environment and a command line, for whole studies against a server."""

import contextlib
import json

import attrs

from tests.studies import vrl
from vrl_core import Case, Environment, Episode, StepResult


@attrs.define
class Lock(Episode):
    task: str
    observation: str
    digit: int

    async def step(self, action):
        opened = action == f"try {self.digit}"
        return StepResult("It opens." if opened else f"{action}: it stays shut.", success=opened)


@attrs.define
class Vault(Environment):
    count: int = 12
    scenery: int = 0
    """How many sentences of padding the last case starts with."""

    default_steps = 2
    action_pattern = r"try \d"
    rules = "Open the vault. The actions are `try 0`, `try 1`, `try 2` and `try 3`."

    def cases(self):
        return [Case(str(number)) for number in range(self.count)]

    def open(self, case, trial):
        number = int(case.id)
        padding = "The hall is long and cold. " * self.scenery * (number == self.count - 1)
        seen = f"{padding}It is day {trial}. The vault is shut."
        return contextlib.nullcontext(Lock(f"Open vault {number}.", seen, number % 4))


def write_study(folder, model, *, environment="", conditions=("retry",), limits=""):
    folder.mkdir(exist_ok=True)
    arms = "\n".join(f"[conditions.{name}]" for name in conditions)
    (folder / "study.toml").write_text(
        f"trials = 3\n[environments.vault]\nplugin = '{__file__}:Vault'\n{environment}\n"
        f"[models.m]\n{model}\n{arms}\n[limits]\n{limits}\n",
        encoding="utf-8",
    )
    return folder / "study.toml"


def exported(run, *options):
    done = vrl("export", run, *options)
    assert done.exit_code == 0, done.output
    return [json.loads(line) for line in done.stdout.splitlines()]
