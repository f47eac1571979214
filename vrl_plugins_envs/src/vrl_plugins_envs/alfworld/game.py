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
from vrl_plugins_envs.alfworld.wording import Compiler, Say

REJECTION = "Nothing happens."
TASK_PREFIX = "Your task is to: "


@attrs.frozen
class Game:
    domain: Domain
    grammar: Grammar
    commands: tuple[tuple[Command, Say], ...]
    """Each with its feedback."""
    names: Mapping[str, str]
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
            goal = tuple(Query.planned(way, ()) for way in problem.goal)
            names = _names(problem.things)
        with _reading("grammar"):
            compiler = Compiler(grammar.phrases, domain)
            commands = tuple(_commands(domain, grammar, compiler))
            intro, task = (
                compiler.phrase(name, ())(problem.facts, names, ())
                for name in ("intro", "task" if "task" in grammar.phrases else "intro")
            )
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
        return any(way.answers(self.facts) for way in self.game.goal)

    def admissible(self) -> list[str]:
        facts, names = self.facts, self.game.names
        return sorted({x for each, _ in self.game.commands for x in each.admissible(facts, names)})

    def send(self, text: str) -> str | None:
        """The game's answer, or None if the text is not an admissible command."""
        text = text.strip()
        for command, feedback in self.game.commands:
            if (values := command.bind(text, self.facts, self.game.ids)) is not None:
                self.facts = command.apply(values, self.facts)
                return feedback(self.facts, self.game.names, values)
        return None


def _commands(
    domain: Domain, grammar: Grammar, compiler: Compiler
) -> Iterator[tuple[Command, Say]]:
    for action in domain.actions:
        if action.name not in grammar.templates or action.name not in grammar.feedback:
            raise ConfigError(f"action {action.name!r} needs a template and a feedback")
        feedback = compiler.text(grammar.feedback[action.name], tuple(action.parameters.items()))
        yield command_for(action, grammar.templates[action.name]), feedback


def _names(things: Iterable[str]) -> dict[str, str]:
    """Of the sorted ids `mug_bar_x` and `mug_bar_y`, the first is `mug 2`, the last `mug 1`."""
    names, counts = {}, Counter[str]()
    for id in sorted(things, reverse=True):
        kind, is_numbered, _ = id.partition("_bar_")
        if is_numbered:
            kind += "basin" * ("basin" in id)
            counts[kind] += 1
        names[id] = f"{kind} {counts[kind] if is_numbered else ''}"
    return names


@contextlib.contextmanager
def _reading(key: str) -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        raise ConfigError(f"{key}: {error}") from None
