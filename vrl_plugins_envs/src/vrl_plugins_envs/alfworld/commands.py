"""An action of the domain joined to its spelling: when a command is admissible and what it does."""

import functools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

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
    slots: Callable[[Row], Row]
    restated: list[tuple[Row, list[Row]]]
    """The terms of each effect, and those of the literals that would make it pointless."""

    def rows(self, facts: Facts, given: Row) -> list[Row]:
        rows = self.query.answers(facts, given)
        if rows and all(others for _, others in self.restated):
            return [row for row in rows if not self._is_idle(row)]
        return rows

    def _is_idle(self, row: Row) -> bool:
        """Whether the effects only restate the precondition, as in going to where one stands.

        The original's planner drops such actions, so they are not admissible.
        """
        value = dict(zip(self.query.columns, row, strict=True))
        for terms, others in self.restated:
            if _ground(terms, value) not in [_ground(other, value) for other in others]:
                return False
        return True


@attrs.frozen
class Command:
    action: Action
    _text: str
    """With `{}` for each slot. Plain words hold no other braces."""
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

    def spelt(self, names: Iterable[str]) -> str:
        return self._text.format(*names)

    def admissible(self, facts: Facts, names: Mapping[str, str]) -> Iterator[str]:
        for way in self._all_ways:
            for row in way.rows(facts, ()):
                yield self.spelt(map(names.__getitem__, way.slots(row)))

    def bind(self, text: str, facts: Facts, ids: Mapping[str, str]) -> Row | None:
        """The values of the action's parameters, if the text is this command and admissible."""
        if not (match := self.pattern.fullmatch(text)):
            return None
        named = tuple(ids.get(name, "") for name in match.groups())
        found = [way.parameters(row) for way in self._named_ways for row in way.rows(facts, named)]
        return min(found, default=None)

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
            row, name = _ground(literal.terms, value), literal.predicate
            gains, loses = (name, f"not_{name}") if literal.positive else (f"not_{name}", name)
            if row not in (rows := after.get(gains, NO_FACTS).rows):
                after[gains] = Relation(rows | {row})
            if row in (rows := after.get(loses, NO_FACTS).rows):
                after[loses] = Relation(rows - {row})
        return after


def _ground(terms: Row, value: Mapping[str, str]) -> Row:
    return tuple(map(value.get, terms, terms))


def _restated(action: Action, required: Sequence[Literal]) -> Iterator[tuple[Row, list[Row]]]:
    """An effect is pointless if it is required already, or deletes what another effect adds."""
    added = [effect.literal for effect in action.effects if effect.literal.positive]
    for effect in (each.literal for each in action.effects):
        others = [each for each in required if each.positive is effect.positive]
        others += [] if effect.positive else added
        yield effect.terms, [each.terms for each in others if each.predicate == effect.predicate]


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
            restated = list(_restated(action, literals))
            yield _Way(query, query.picker(action.parameters), query.picker(slots), restated)

    def trigger(condition: Condition) -> tuple[Query, ...]:
        return tuple(Query.planned(way, tuple(action.parameters)) for way in condition)

    return Command(
        action,
        "{}".join(words),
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
