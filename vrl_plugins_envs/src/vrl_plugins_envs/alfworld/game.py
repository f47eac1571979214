"""A game, checked and ready to play, and one play of it."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Self

import attrs

from vrl_core import ConfigError
from vrl_plugins_envs.alfworld.commands import Command, command_for
from vrl_plugins_envs.alfworld.facts import Facts, Query
from vrl_plugins_envs.alfworld.grammar import Grammar, read_grammar
from vrl_plugins_envs.alfworld.pddl import Domain, read_domain, read_problem
from vrl_plugins_envs.alfworld.wording import Compiler, Renderer

REJECTION = "Nothing happens."
TASK_PREFIX = "Your task is to: "


@attrs.frozen
class Game:
    domain: Domain
    grammar: Grammar
    commands: tuple[tuple[Command, Renderer], ...]
    """Each command, with the renderer of the game's answer to it."""
    names: Mapping[str, str]
    """What the player calls each thing, such as `mug 2`, by its id in the PDDL."""
    ids: Mapping[str, str]
    """The reverse of `names`."""
    start: Facts
    goal: tuple[Query, ...]
    intro: str
    task: str

    @classmethod
    def read(cls, pddl_domain: str, grammar: str, pddl_problem: str) -> Self:
        with _reading("pddl_domain"):
            domain = read_domain(pddl_domain)
        with _reading("grammar"):
            wording = read_grammar(grammar)
        return cls.build(domain, wording, pddl_problem)

    @classmethod
    def build(cls, domain: Domain, grammar: Grammar, pddl_problem: str) -> Self:
        with _reading("pddl_problem"):
            problem = read_problem(pddl_problem, domain)
            goal = tuple(Query.planned(clause, ()) for clause in problem.goal)
            names = _names(problem.things)
        with _reading("grammar"):
            compiler = Compiler(grammar.phrases, domain)
            commands = tuple(_commands(domain, grammar, compiler))
            intro = compiler.phrase("intro", ())(problem.facts, names, ())
            task = intro
            if "task" in grammar.phrases:
                task = compiler.phrase("task", ())(problem.facts, names, ())
        task = task.removeprefix(TASK_PREFIX)
        ids = {name: id for id, name in names.items()}
        return cls(domain, grammar, commands, names, ids, problem.facts, goal, intro, task)

    @property
    def forms(self) -> dict[str, str]:
        """Each action's command with its slots left open, as in `go to <receptacle>`."""
        return {command.action.name: command.form for command, _ in self.commands}


@attrs.define
class Play:
    """The state of one episode. Plays share their game and never change it."""

    game: Game
    facts: Facts = attrs.Factory(lambda self: self.game.start, takes_self=True)

    @property
    def won(self) -> bool:
        return any(clause.answers(self.facts) for clause in self.game.goal)

    def admissible(self) -> list[str]:
        texts: set[str] = set()
        for command, _ in self.game.commands:
            texts.update(command.admissible(self.facts, self.game.names))
        return sorted(texts)

    def send(self, text: str) -> str | None:
        """Play a command, and return the game's answer, or None if it is not admissible."""
        text = text.strip()
        for command, feedback in self.game.commands:
            if (values := command.bind(text, self.facts, self.game.ids)) is not None:
                self.facts = command.apply(values, self.facts)
                return feedback(self.facts, self.game.names, values)
        return None


def _commands(
    domain: Domain, grammar: Grammar, compiler: Compiler
) -> Iterator[tuple[Command, Renderer]]:
    for action in domain.actions:
        if action.name not in grammar.templates or action.name not in grammar.feedback:
            raise ConfigError(f"action {action.name!r} needs a template and a feedback")
        feedback = compiler.text(grammar.feedback[action.name], tuple(action.parameters.items()))
        yield command_for(action, grammar.templates[action.name]), feedback


def _names(things: Iterable[str]) -> dict[str, str]:
    """Return the player's name for each id.

    Things are numbered backwards: `mug_bar_x` and `mug_bar_y` are `mug 2` and `mug 1`.
    """
    names, counts = {}, Counter[str]()
    for id in sorted(things, reverse=True):
        kind, is_numbered, _ = id.partition("_bar_")
        if is_numbered:
            if "basin" in id:
                kind += "basin"
            counts[kind] += 1
        names[id] = f"{kind} {counts[kind] if is_numbered else ''}"
    return names


@contextlib.contextmanager
def _reading(key: str) -> Iterator[None]:
    """Put the name of a part of the game file before any error in it."""
    try:
        yield
    except ConfigError as error:
        raise ConfigError(f"{key}: {error}") from None
