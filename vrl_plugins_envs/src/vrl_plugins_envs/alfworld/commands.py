"""Joins a PDDL action to the text of its command: when that is admissible, and what it does."""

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
class _Clause:
    """One clause of an action's precondition. The action is allowed if any of its clauses holds."""

    query: Query
    parameters: Callable[[Row], Row]
    slots: Callable[[Row], Row]
    restated: list[tuple[Row, list[Row]]]
    """For each effect, its terms and those of the literals that would make it change nothing."""

    def rows(self, facts: Facts, given: Row) -> list[Row]:
        rows = self.query.answers(facts, given)
        if rows and all(others for _, others in self.restated):
            return [row for row in rows if not self._changes_nothing(row)]
        return rows

    def _changes_nothing(self, row: Row) -> bool:
        """Return whether the effects only restate the precondition, as in going where one stands.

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
    """The command with `{}` for each slot, as in `open {}`."""
    slots: Row
    """The parameters that the player names."""
    pattern: re.Pattern[str]
    _all_clauses: tuple[_Clause, ...]
    """The precondition, planned for listing every admissible command."""
    _named_clauses: tuple[_Clause, ...]
    """The precondition, planned for a command whose slots the player has filled in."""
    _effect_conditions: tuple[tuple[Query, ...], ...]
    """For each effect, the clauses of its condition."""

    @property
    def form(self) -> str:
        return self.spell([f"<{self.action.parameters[slot]}>" for slot in self.slots])

    def spell(self, names: Iterable[str]) -> str:
        return self._text.format(*names)

    def admissible(self, facts: Facts, names: Mapping[str, str]) -> Iterator[str]:
        for clause in self._all_clauses:
            for row in clause.rows(facts, ()):
                yield self.spell(map(names.__getitem__, clause.slots(row)))

    def bind(self, text: str, facts: Facts, ids: Mapping[str, str]) -> Row | None:
        """Return the values of the action's parameters, if `text` is this command and
        admissible."""
        if not (match := self.pattern.fullmatch(text)):
            return None
        named = tuple(ids.get(name, "") for name in match.groups())
        found = [
            clause.parameters(row)
            for clause in self._named_clauses
            for row in clause.rows(facts, named)
        ]
        return min(found, default=None)

    def apply(self, values: Row, facts: Facts) -> Facts:
        """Return the facts after the action. A fact that is both deleted and added stays."""
        value = dict(zip(self.action.parameters, values, strict=True))
        fired = [
            effect.literal
            for effect, clauses in zip(self.action.effects, self._effect_conditions, strict=True)
            if any(clause.answers(facts, values) for clause in clauses)
        ]
        after = dict(facts)
        for literal in sorted(fired, key=lambda literal: literal.positive):
            row, name = _ground(literal.terms, value), literal.predicate
            # The grammar can ask for `not_p`, so deleted facts are kept under that name.
            gains, loses = name, f"not_{name}"
            if not literal.positive:
                gains, loses = loses, gains
            if row not in (rows := after.get(gains, NO_FACTS).rows):
                after[gains] = Relation(rows | {row})
            if row in (rows := after.get(loses, NO_FACTS).rows):
                after[loses] = Relation(rows - {row})
        return after


def _ground(terms: Row, value: Mapping[str, str]) -> Row:
    """Return the terms with each variable replaced by its value."""
    return tuple([value.get(term, term) for term in terms])


def _restated(action: Action, required: Sequence[Literal]) -> Iterator[tuple[Row, list[Row]]]:
    """Yield each effect's terms, with those of the literals that would make it change nothing.

    It changes nothing if the precondition requires it already, or if it deletes what another effect
    adds.
    """
    added = [effect.literal for effect in action.effects if effect.literal.positive]
    for effect in (each.literal for each in action.effects):
        others = [each for each in required if each.positive is effect.positive]
        if not effect.positive:
            others += added
        yield effect.terms, [each.terms for each in others if each.predicate == effect.predicate]


@functools.lru_cache(maxsize=256)
def command_for(action: Action, template: str) -> Command:
    """Compile the command that a template such as `open {r.name}` gives an action."""
    words = [""]  # These are the words before, between and after the slots.
    slots: list[str] = []
    for piece in pieces(template):
        if piece.item or piece.phrase:
            slots.append(_slot(piece, action, template))
            words.append("")
        words[-1] += piece.words
    if len(set(slots)) < len(slots) or not all(words[1:-1]):
        raise ConfigError(f"the template {template[:80]!r} is not understood")

    def clauses(given: Row) -> Iterator[_Clause]:
        for literals in action.precondition:
            query = Query.planned(literals, given)
            restated = list(_restated(action, literals))
            yield _Clause(query, query.picker(action.parameters), query.picker(slots), restated)

    def queries_for(condition: Condition) -> tuple[Query, ...]:
        return tuple(Query.planned(clause, tuple(action.parameters)) for clause in condition)

    return Command(
        action,
        "{}".join(words),
        tuple(slots),
        re.compile(f"({NAME})".join(map(re.escape, words))),
        all_clauses=tuple(clauses(())),
        named_clauses=tuple(clauses(tuple(slots))),
        effect_conditions=tuple(queries_for(each.condition) for each in action.effects),
    )


def _slot(piece: Piece, action: Action, template: str) -> str:
    """Return the parameter that a slot of a template stands for.

    A slot is `{r}`, `{r.name}`, or a list whose condition the precondition already implies.
    """
    variable = f"?{piece.item.removesuffix('.name')}"
    given = set()
    for fact in piece.given.split("&"):
        if words := re.findall(r"\w+", _TYPE.sub("", fact)):
            predicate, *terms = words
            given.add(Literal(predicate, tuple(f"?{term}" for term in terms)))
    implied = "!" not in piece.given and all(given <= set(clause) for clause in action.precondition)
    if variable in action.parameters and implied:
        return variable
    raise ConfigError(f"the template {template[:80]!r} is not understood")
