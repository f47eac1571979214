"""The facts that are true in a room, and queries over them.

It is a tiny relational database. Each predicate is a table, and a condition is a join.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from operator import itemgetter
from typing import Self

import attrs

from vrl_core import ConfigError

MAX_LITERALS = 32
MAX_MATCHES = 100_000

Row = tuple[str, ...]


def picker(places: Sequence[int]) -> Callable[[Row], Row]:
    """Return a function that takes the values at these places out of a row, as a tuple."""
    if len(places) > 1:
        return itemgetter(*places)
    # Given one place, `itemgetter` would return a bare value. A slice keeps it in a tuple.
    return itemgetter(slice(places[0], places[0] + 1) if places else slice(0))


@attrs.frozen
class Relation:
    """The true facts of one predicate. It never changes, so episodes share it and its indexes."""

    rows: frozenset[Row] = frozenset()
    _indexes: dict[tuple[int, ...], dict[Row, list[Row]]] = attrs.field(factory=dict, eq=False)

    def index(self, known: tuple[int, ...], sought: tuple[int, ...]) -> dict[Row, list[Row]]:
        """Return a map from the values at the `known` places to those at the `sought` ones,
        sorted."""
        if (index := self._indexes.get(known)) is None:
            index, key, value = {}, picker(known), picker(sought)
            for row in sorted(self.rows):
                index.setdefault(key(row), []).append(value(row))
            self._indexes[known] = index
        return index


Facts = Mapping[str, Relation]
NO_FACTS = Relation()


@attrs.frozen
class Literal:
    predicate: str
    terms: Row
    """Variables, which start with `?`, and constants."""
    positive: bool = True

    @classmethod
    def of_type(cls, variable: str, type_name: str) -> Self:
        """Return the literal that says that a variable has a type. Types are kept as facts too."""
        return cls(type_predicate(type_name), (variable,))

    def unknowns(self, known: Sequence[str]) -> list[str]:
        return [term for term in self.terms if term[0] == "?" and term not in known]


def type_predicate(type_name: str) -> str:
    return f"is {type_name}"


@attrs.frozen
class _Lookup:
    literal: Literal
    key: Callable[[Row], Row]
    known: tuple[int, ...]
    sought: tuple[int, ...]


@attrs.frozen
class Query:
    """A conjunction of literals, answered by joining them one after another."""

    columns: Row
    """What each place of an answer holds: the given variables, constants, then those found."""
    _constants: Row
    _lookups: tuple[_Lookup, ...]

    @classmethod
    def in_order(cls, literals: Sequence[Literal], given: Row) -> Self:
        """Return a query that joins the literals as they come.

        Its answers are sorted by the first literal's facts, then by the second's, and so on.
        `given` names the variables whose values the caller will supply.
        """
        check_length(literals)
        every_term = dict.fromkeys(term for literal in literals for term in literal.terms)
        constants = tuple(term for term in every_term if term[0] != "?")
        columns, lookups = [*given, *constants], []
        for literal in literals:
            unknowns, terms = literal.unknowns(columns), literal.terms
            if len(set(unknowns)) < len(unknowns):
                raise ConfigError(f"{literal.predicate!r} is asked about one variable twice")
            known = tuple(place for place, term in enumerate(terms) if term in columns)
            sought = tuple(place for place, term in enumerate(terms) if term not in columns)
            key = picker([columns.index(terms[place]) for place in known])
            lookups.append(_Lookup(literal, key, known, sought))
            columns += unknowns
        return cls(tuple(columns), constants, tuple(lookups))

    @classmethod
    def planned(cls, literals: Sequence[Literal], given: Row) -> Self:
        """Return a query that joins the literals in the order that is likely to be quickest."""
        check_length(literals)
        known, waiting, ordered = list(given), list(literals), []

        def rank(literal: Literal) -> tuple[bool, bool, bool, int]:
            unknown, size = len(literal.unknowns(known)), len(literal.terms)
            is_last_resort = not literal.positive or literal.predicate == "="
            return unknown > 0, is_last_resort, unknown == size, -size

        while waiting:
            best = min(waiting, key=rank)
            ordered.append(best)
            waiting.remove(best)
            known += best.unknowns(known)
        return cls.in_order(ordered, given)

    def answers(self, facts: Facts, given: Row = ()) -> list[Row]:
        """Return every row of values for `columns` that makes all the literals true."""
        rows = [given + self._constants]
        for lookup in self._lookups:
            relation, key = facts.get(lookup.literal.predicate, NO_FACTS), lookup.key
            if lookup.sought:
                index = relation.index(lookup.known, lookup.sought)
                found = [index.get(key(row), ()) for row in rows]
                if sum(map(len, found)) > MAX_MATCHES:
                    raise ConfigError(f"a condition has more than {MAX_MATCHES:,} matches")
                rows = [row + rest for row, some in zip(rows, found, strict=True) for rest in some]
            else:
                true, wanted = relation.rows, lookup.literal.positive
                rows = [row for row in rows if (key(row) in true) is wanted]
            if not rows:
                break
        return rows

    def picker(self, terms: Iterable[str]) -> Callable[[Row], Row]:
        return picker([self.columns.index(term) for term in terms])


def check_length(parts: Sized) -> None:
    if len(parts) > MAX_LITERALS:
        raise ConfigError(
            f"a condition or an effect has more than {MAX_LITERALS} facts and variables"
        )
