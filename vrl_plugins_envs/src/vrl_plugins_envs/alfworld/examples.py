"""Worked examples: small rooms of our own, played by the rules and in the wording of a game."""

import tomllib
from pathlib import Path
from typing import Any

import attrs

from vrl_core import ConfigError, Example, Step
from vrl_plugins_envs.alfworld.game import TASK_PREFIX, Game, Play
from vrl_plugins_envs.alfworld.grammar import Alternative


def examples_like(template: Game) -> list[Example]:
    """Return the worked examples, played by the rules and in the wording of `template`.

    An example that those rules would not let one win is left out.
    """
    scripts = tomllib.loads(Path(__file__).with_name("examples.toml").read_text(encoding="utf-8"))
    return [example for each in scripts["examples"] if (example := _played(each, template))]


def _played(script: dict[str, Any], template: Game) -> Example | None:
    phrases = {**template.grammar.phrases, "task": (Alternative(TASK_PREFIX + script["task"]),)}
    grammar = attrs.evolve(template.grammar, phrases=phrases)
    try:
        game = Game.build(template.domain, grammar, script["problem"])
    except ConfigError:
        return None
    commands = {command.action.name: command for command, _ in game.commands}
    play, steps = Play(game), []
    for step in script["steps"]:
        if not (command := commands.get(step["action"])):
            return None
        action = command.spell([step.get(slot.removeprefix("?"), "") for slot in command.slots])
        if (observation := play.send(action)) is None:
            return None
        steps.append(Step(action, observation, step["thought"]))
    return Example(game.task, game.intro, tuple(steps)) if play.won else None
