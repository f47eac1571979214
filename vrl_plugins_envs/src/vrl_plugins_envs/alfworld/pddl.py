"""Reads the PDDL of a game: its domain (the rules) and its problem (the room and the goal).

Conditions may use `and`, `or`, `exists`, `=` and `not` before a fact. Effects may use `and`, `not`,
`when` and costs. Anything else is refused.
"""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import attrs

from vrl_core import ConfigError
from vrl_plugins_envs.alfworld.facts import (
    Facts,
    Literal,
    Relation,
    Row,
    check_length,
    type_predicate,
)

MAX_DEPTH = 32
MAX_CLAUSES = 32
MAX_ACTIONS = 100

Tree: TypeAlias = "str | list[Tree]"
Condition = tuple[tuple[Literal, ...], ...]
"""A condition in disjunctive normal form: it holds if all the literals of any one clause do."""
ALWAYS: Condition = ((),)

_COMMENT = re.compile(r";.*")


@attrs.frozen
class Effect:
    literal: Literal
    condition: Condition = ALWAYS


@attrs.frozen(eq=False)
class Action:
    name: str
    parameters: Mapping[str, str]
    """Variables and their types."""
    precondition: Condition
    effects: tuple[Effect, ...]


@attrs.frozen(eq=False)
class Domain:
    arities: dict[str, int]
    actions: tuple[Action, ...]


@attrs.frozen
class Problem:
    facts: Facts
    things: frozenset[str]
    """The ids that occur in the initial facts."""
    goal: Condition


@functools.lru_cache(maxsize=16)
def read_domain(text: str) -> Domain:
    arities = {"=": 2}
    actions: dict[str, Action] = {}
    for section in _sections(text, "domain"):
        match section:
            case [":requirements" | ":functions", *_]:
                pass
            case [":types", *types] if set(_typed_list(types).values()) <= {"object"}:
                pass
            case [":predicates", *predicates]:
                arities.update(map(_declaration, predicates))
            case [":action", str(name), *fields] if name not in actions:
                if len(actions) == MAX_ACTIONS:
                    raise ConfigError(f"there are more than {MAX_ACTIONS} actions")
                actions[name] = _action(name, fields, arities)
            case _:
                raise _not_understood(section)
    return Domain(arities, tuple(actions.values()))


def read_problem(text: str, domain: Domain) -> Problem:
    types: dict[str, str] = {}
    rows: dict[str, list[Row]] = {}
    goal = None
    for section in _sections(text, "problem"):
        match section:
            case [":domain" | ":requirements" | ":metric", *_]:
                pass
            case [":objects", *objects] if not types:
                types = _typed_list(objects)
            case [":init", *facts] if not rows:
                rows = _initial_rows(facts, domain.arities)
            case [":goal", condition] if goal is None:
                goal = _condition(condition, {}, domain.arities, itertools.count())
            case _:
                raise _not_understood(section)
    if goal is None:
        raise ConfigError("there is no (:goal ...)")
    things = frozenset(itertools.chain.from_iterable(itertools.chain(*rows.values())))
    if undeclared := things.difference(types):
        raise ConfigError(f"{min(undeclared)[:80]!r} is not among the (:objects ...)")
    for name, type_name in types.items():
        rows.setdefault(type_predicate(type_name), []).append((name,))
    rows[type_predicate("object")] = [(name,) for name in types]
    rows["="] = [(name, name) for name in types]
    return Problem({name: Relation(frozenset(true)) for name, true in rows.items()}, things, goal)


def _sections(text: str, kind: str) -> list[Tree]:
    match _parse_brackets(text):
        case [["define", [str(found), _], *sections]] if found == kind:
            return sections
    raise ConfigError(f"it is not one (define ({kind} ...) ...)")


def _parse_brackets(text: str) -> list[Tree]:
    """Return the text's words and bracketed groups, as nested lists."""
    top: list[Tree] = []
    stack: list[list[Tree]] = []
    before, *groups = _COMMENT.sub("", text.lower()).split("(")
    top += before.split()
    for group in groups:
        inside, *afters = group.split(")")
        if len(stack) == MAX_DEPTH:
            raise ConfigError(f"brackets are nested more than {MAX_DEPTH} deep")
        if len(afters) > len(stack) + 1:
            raise ConfigError("a bracket is closed that was never opened")
        stack.append(top)
        top = [*inside.split()]
        stack[-1].append(top)
        for after in afters:
            top = stack.pop()
            top += after.split()
    if stack:
        raise ConfigError("a bracket is never closed")
    return top


def _words(tree: Tree) -> list[str]:
    if isinstance(tree, str) or list in map(type, tree):
        raise _not_understood(tree)
    return tree  # type: ignore[return-value]


def _typed_list(tree: Tree) -> dict[str, str]:
    """Return the type of each name in a list such as `a b - type c`.

    A type that nothing has is no mistake. The official domain asks for a `location,` (with the
    comma), finds none, and so never lets the player examine what lies about.
    """
    types: dict[str, str] = {}
    names: list[str] = []
    words = iter(_words(tree))
    for word in words:
        if word != "-":
            names.append(word)
            continue
        type_name = next(words, "object")
        for name in names:
            if types.setdefault(name, type_name) != type_name:
                raise ConfigError(f"{name[:80]!r} is given two types")
        names.clear()
    return types | dict.fromkeys(names, "object")


def _variables(tree: Tree) -> dict[str, str]:
    types = _typed_list(tree)
    check_length(types)
    if all(name[0] == "?" for name in types):
        return types
    raise _not_understood(tree)


def _declaration(tree: Tree) -> tuple[str, int]:
    match tree:
        case [str(name), *parameters] if not name.startswith("not_"):
            return name, len(_variables(parameters))
    raise _not_understood(tree)


def _initial_rows(facts: list[Tree], arities: Mapping[str, int]) -> dict[str, list[Row]]:
    groups = defaultdict[str, list[Any]](list)
    for fact in facts:
        if not (fact and isinstance(fact, list) and isinstance(name := fact[0], str)):
            raise _not_understood(fact)
        groups[name].append(tuple(fact[1:]))
    for cost in groups.pop("=", ()):
        if len(cost) != 2 or not isinstance(cost[0], list) or not str(cost[1]).isdigit():
            raise _not_understood(["=", *cost])
    for name, rows in groups.items():
        arity = arities.get(name, len(rows[0]))
        if set(map(len, rows)) != {arity} or list in map(type, itertools.chain(*rows)):
            odd = next(row for row in rows if len(row) != arity or list in map(type, row))
            raise _not_understood([name, *odd])
    return groups


def _action(name: str, fields: list[Tree], arities: Mapping[str, int]) -> Action:
    match fields:
        case [":parameters", variables, ":precondition", condition, ":effect", effect]:
            parameters = _variables(variables)
        case _:
            raise ConfigError(f"action {name!r} needs :parameters, :precondition and :effect")
    scope = {variable: variable for variable in parameters}
    typed = tuple(Literal.of_type(*each) for each in parameters.items())
    clauses = _condition(condition, scope, arities, itertools.count())
    effects = tuple(_effects(effect, scope, arities))
    check_length(effects)
    if effects and all(each.condition != ALWAYS for each in effects):
        raise ConfigError(f"action {name!r} has only conditional effects")
    return Action(name, parameters, tuple(clause + typed for clause in clauses), effects)


def _condition(
    tree: Tree, scope: Mapping[str, str], arities: Mapping[str, int], serial: Iterator[int]
) -> Condition:
    """Return a condition in disjunctive normal form.

    `scope` maps each variable to a unique name, and `serial` numbers those that `exists` adds.
    """
    clauses: Condition
    match tree:
        case [] | ["and"]:
            return ALWAYS
        case ["and" | "or" as connective, first, *parts]:
            clauses = _condition(first, scope, arities, serial)
            for part in parts:
                more = _condition(part, scope, arities, serial)
                if connective == "or":
                    clauses += more
                else:
                    clauses = tuple(clause + other for clause in clauses for other in more)
                if len(clauses) > MAX_CLAUSES:
                    raise ConfigError(f"a condition can hold in more than {MAX_CLAUSES} ways")
                check_length(max(clauses, key=len))
            return clauses
        case ["exists", variables, body]:
            types = _variables(variables)
            renamed = {name: f"{name} {next(serial)}" for name in types}
            typed = tuple(Literal.of_type(renamed[name], types[name]) for name in types)
            clauses = _condition(body, {**scope, **renamed}, arities, serial)
            return tuple(clause + typed for clause in clauses)
    return ((_literal(tree, scope, arities),),)


def _effects(tree: Tree, scope: Mapping[str, str], arities: Mapping[str, int]) -> Iterator[Effect]:
    match tree:
        case ["and", *parts]:
            for part in parts:
                yield from _effects(part, scope, arities)
        case ["increase", ["total-cost"], _]:
            pass
        case ["when", condition, consequence]:
            clauses = _condition(condition, scope, arities, itertools.count())
            for effect in _effects(consequence, scope, arities):
                if effect.condition != ALWAYS:
                    raise _not_understood(consequence)
                yield Effect(effect.literal, clauses)
        case _:
            if (literal := _literal(tree, scope, arities)).predicate == "=":
                raise _not_understood(tree)
            yield Effect(literal)


def _literal(tree: Tree, scope: Mapping[str, str], arities: Mapping[str, int]) -> Literal:
    match tree:
        case ["not", [str(name), *_] as fact] if name in arities:
            return attrs.evolve(_literal(fact, scope, arities), positive=False)
        case [str(name), *terms] if arities.get(name) == len(terms):
            words = _words(tree)[1:]
            if all(word in scope for word in words if word[0] == "?"):
                return Literal(name, tuple(scope.get(word, word) for word in words))
    raise _not_understood(tree)


def _not_understood(tree: Tree) -> ConfigError:
    def written(tree: Tree) -> str:
        return tree if isinstance(tree, str) else f"({' '.join(map(written, tree[:8]))})"

    return ConfigError(f"{written(tree)[:120]!r} is not understood")
