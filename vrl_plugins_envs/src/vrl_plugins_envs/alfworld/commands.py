"""An action of the domain joined to its spelling: when a command is admissible and what it does."""

import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

import attrs

from vrl_core import ConfigError
from vrl_plugins_envs.alfworld.facts import NO_FACTS, Facts, Literal, Query, Relation, Row
from vrl_plugins_envs.alfworld.pddl import Action, Condition
from vrl_plugins_envs.alfworld.wording import Piece, pieces

NAME = r"\S+ \d*"
"""A thing as the player calls it, such as `mug 2`. An id without `_bar_` gets no number."""
_TYPE = re.compile(r":\s*[\w/-]+")


@attrs.frozen
class _Way:
    """One conjunction under which an action is allowed."""

    query: Query
    parameters: Callable[[Row], Row]
    literals: Sequence[Literal]


@attrs.frozen
class Command:
    action: Action
    words: tuple[str, ...]
    """The text before, between and after the slots."""
    slots: Row
    """The parameters that the player names."""
    pattern: re.Pattern[str]
    _all_ways: tuple[_Way, ...]
    _named_ways: tuple[_Way, ...]
    _triggers: tuple[tuple[Query, ...], ...]
    """For each effect, the ways in which its condition can hold."""

    @property
    def form(self) -> str:
        return self.spelt([f"<{self.action.parameters[slot]}>" for slot in self.slots])

    def spelt(self, names: Sequence[str]) -> str:
        return "".join(map(str.__add__, self.words, [*names, ""]))

    def admissible(self, facts: Facts, names: Mapping[str, str]) -> Iterator[str]:
        for values in self._allowed(self._all_ways, facts, ()):
            value = dict(zip(self.action.parameters, values, strict=True))
            yield self.spelt([names[value[slot]] for slot in self.slots])

    def bind(self, text: str, facts: Facts, ids: Mapping[str, str]) -> Row | None:
        """The values of the action's parameters, if the text is this command and admissible."""
        if not (match := self.pattern.fullmatch(text)):
            return None
        named = tuple(ids.get(name, "") for name in match.groups())
        return min(self._allowed(self._named_ways, facts, named), default=None)

    def apply(self, values: Row, facts: Facts) -> Facts:
        """The facts afterwards. Where one is both deleted and added, it stays."""
        value = dict(zip(self.action.parameters, values, strict=True))
        fired = [
            effect.literal
            for effect, ways in zip(self.action.effects, self._triggers, strict=True)
            if any(way.answers(facts, values) for way in ways)
        ]
        after = dict(facts)
        for literal in sorted(fired, key=lambda literal: literal.positive):
            row, name = _ground(literal, value), literal.predicate
            gains, loses = (name, f"not_{name}") if literal.positive else (f"not_{name}", name)
            if row not in (rows := after.get(gains, NO_FACTS).rows):
                after[gains] = Relation(rows | {row})
            if row in (rows := after.get(loses, NO_FACTS).rows):
                after[loses] = Relation(rows - {row})
        return after

    def _allowed(self, ways: Sequence[_Way], facts: Facts, given: Row) -> Iterator[Row]:
        for way in ways:
            for row in way.query.answers(facts, given):
                if not self._is_idle(way, dict(zip(way.query.columns, row, strict=True))):
                    yield way.parameters(row)

    def _is_idle(self, way: _Way, value: Mapping[str, str]) -> bool:
        """Whether its effects only restate its precondition, as in going to where one stands.

        The original's planner drops such actions, so they are not admissible.
        """

        def among(literal: Literal, others: Sequence[Literal], positive: bool) -> bool:
            return any(
                other.predicate == literal.predicate
                and other.positive is positive
                and _ground(other, value) == _ground(literal, value)
                for other in others
            )

        effects = [effect.literal for effect in self.action.effects]
        return all(
            among(effect, way.literals, effect.positive)
            or (not effect.positive and among(effect, effects, True))
            for effect in effects
        )


def _ground(literal: Literal, value: Mapping[str, str]) -> Row:
    return tuple(map(value.get, literal.terms, literal.terms))


@functools.lru_cache(maxsize=256)
def command_for(action: Action, template: str) -> Command:
    words, slots = [""], list[str]()
    for piece in pieces(template):
        if piece.item or piece.phrase:
            slots.append(_slot(piece, action, template))
            words.append("")
        words[-1] += piece.words
    if len(set(slots)) < len(slots) or not all(words[1:-1]):
        raise ConfigError(f"the template {template[:80]!r} is not understood")

    def ways(given: Row) -> Iterator[_Way]:
        for literals in action.precondition:
            query = Query.planned(literals, given)
            yield _Way(query, query.picker(action.parameters), literals)

    def trigger(condition: Condition) -> tuple[Query, ...]:
        return tuple(Query.planned(way, tuple(action.parameters)) for way in condition)

    return Command(
        action,
        tuple(words),
        tuple(slots),
        re.compile(f"({NAME})".join(map(re.escape, words))),
        all_ways=tuple(ways(())),
        named_ways=tuple(ways(tuple(slots))),
        triggers=tuple(trigger(each.condition) for each in action.effects),
    )


def _slot(piece: Piece, action: Action, template: str) -> str:
    """The parameter in `{r}`, in `{r.name}`, or in a list that the precondition makes one long."""
    variable = f"?{piece.item.removesuffix('.name')}"
    asked = [re.findall(r"\w+", _TYPE.sub("", fact)) for fact in piece.given.split("&")]
    given = {Literal(name, tuple(f"?{x}" for x in terms)) for name, *terms in filter(None, asked)}
    implied = "!" not in piece.given and all(given <= set(way) for way in action.precondition)
    if variable in action.parameters and implied:
        return variable
    raise ConfigError(f"the template {template[:80]!r} is not understood")
