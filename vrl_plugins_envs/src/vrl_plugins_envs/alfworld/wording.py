"""Turns the texts of a grammar into functions that describe a room. No text is run as code.

A text is made of plain words, `#phrase#`, `{expression}`, `{expression or #phrase# | condition}`,
which is said once for each match, and the same in square brackets, which makes a list. Whatever a
text can reach is checked as it is compiled, so that no error turns up in the middle of a game.
"""

import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

import attrs

from vrl_core import ConfigError
from vrl_plugins_envs.alfworld.facts import Facts, Literal, Query, Row
from vrl_plugins_envs.alfworld.grammar import Alternative, Phrases
from vrl_plugins_envs.alfworld.pddl import ALWAYS, Domain

MAX_NESTING = 16
MAX_LISTS = 2
MAX_UNFOLDED = 100_000
MAX_CHARACTERS = 1_000_000

Scope = tuple[tuple[str, str], ...]
"""The variables that have a value, with their types."""
Renderer = Callable[[Facts, Mapping[str, str], Row], str]
"""A function that makes text from the facts, the things' names and the values of a scope."""

_WORD = r'[^;|"<>\[\]\#{}]'
_PHRASE = r"[\w()/!<>\-\s,.]+"
_PIECE = re.compile(
    rf"""(?P<words>{_WORD}+)
      | "(?P<quoted>{_WORD}*)"
      | \#(?P<phrase>{_PHRASE})\#
      | (?P<list>\[)?\{{
            (?P<item>\#{_PHRASE}\#\s*|[^|\[\]{{}}\n<>\#]+)(?:\|(?P<given>[^;|{{}}\n\[\]\#]+))?
        \}}(?(list)\])""",
    re.VERBOSE,
)
_TERM = re.compile(
    r"""\s*(?:'(?P<single>[^'\\]*)'|"(?P<double>[^"\\]*)"|(?P<name>\w+)(?:\.(?P<field>\w+))?\b)
        \s*(?P<next>\+|or\b|\Z)""",
    re.VERBOSE,
)
_FACT = re.compile(r"\s*(!?\w+)\s*\(([^()]*)\)\s*")
_ARGUMENT = re.compile(r"\s*(\w+)\s*:\s*([\w/-]+)\s*")
_ARTICLES = {"indefinite": "a", "definite": "the"}
_LIST_PHRASES = ("list_empty", "list_separator", "list_last_separator")


@attrs.frozen
class Piece:
    """Plain words, a phrase, or an item that is said for each match of `given`."""

    words: str = ""
    phrase: str = ""
    item: str = ""
    given: str = ""
    is_list: bool = False


@functools.lru_cache(maxsize=1024)
def pieces(text: str) -> tuple[Piece, ...]:
    """Split a text into its pieces.

    As in the original, this drops leading blanks, tabs after a piece, and paired quotes.
    """
    text, position, found = text.lstrip(), 0, []
    while position < len(text):
        if not (match := _PIECE.match(text, position)):
            raise ConfigError(
                f"{text[position:][:60]!r} is not understood: "
                "plain words cannot hold ; | < > or an unpaired quote, bracket or #"
            )
        words, quoted, phrase, is_list, item, given = match.groups("")
        words = words.lstrip("\t") + quoted
        found.append(Piece(words, phrase, item.strip(), given, bool(is_list)))
        position = match.end()
    return tuple(found)


@attrs.define
class Compiler:
    """Turns texts and phrases into renderers, within limits on their depth and size."""

    phrases: Phrases
    domain: Domain
    _within: list[str] = attrs.field(factory=list, init=False)
    _lists: int = attrs.field(default=0, init=False)
    _size: int = attrs.field(default=0, init=False)

    def text(self, text: str, scope: Scope) -> Renderer:
        self._size += 1 + len(text)
        if self._size > MAX_UNFOLDED:
            raise ConfigError(f"its texts unfold into more than {MAX_UNFOLDED:,} characters")
        return _joined([self._piece(piece, scope) for piece in pieces(text)])

    def phrase(self, name: str, scope: Scope) -> Renderer:
        if len(self._within) == MAX_NESTING:
            raise ConfigError(f"#{name}# is nested more than {MAX_NESTING} phrases deep")
        if not (alternatives := self.phrases.get(name)):
            raise ConfigError(f"there is no phrase #{name}#")
        self._within.append(name)
        render = self._first_that_holds(alternatives, scope)
        self._within.pop()
        return render

    def _first_that_holds(self, alternatives: Sequence[Alternative], scope: Scope) -> Renderer:
        branches = []
        for alternative in alternatives:
            otherwise = self.text(alternative.text, scope)
            if not alternative.condition:
                break
            branches.append((_matcher(alternative.condition, scope, self.domain), otherwise))
        else:
            raise ConfigError(f"#{self._within[-1]}# has no alternative without a condition")

        def render(facts: Facts, names: Mapping[str, str], values: Row) -> str:
            for matcher, branch in branches:
                if matcher.matches(facts, values):
                    return branch(facts, names, values)
            return otherwise(facts, names, values)

        return render if branches else otherwise

    def _piece(self, piece: Piece, scope: Scope) -> Renderer:
        if piece.phrase:
            return self.phrase(piece.phrase, scope)
        if not piece.item:
            return _constant(piece.words)
        if not piece.given and not piece.is_list:
            return self._item(piece.item, scope)
        return self._list(piece, scope)

    def _list(self, piece: Piece, scope: Scope) -> Renderer:
        if self._lists == MAX_LISTS:
            raise ConfigError(f"lists are nested more than {MAX_LISTS} deep")
        matcher = _matcher(piece.given, scope, self.domain)
        self._lists += 1
        item = self._item(piece.item, matcher.scope)
        self._lists -= 1
        empty, between, before_last = (
            self.phrase(name, scope) if piece.is_list else _constant("") for name in _LIST_PHRASES
        )

        def render(facts: Facts, names: Mapping[str, str], values: Row) -> str:
            if not (matches := matcher.matches(facts, values)):
                return empty(facts, names, values)
            separator, said, size = between(facts, names, values), [], 0
            for match in matches:
                said.append(item(facts, names, match))
                size += 1 + len(said[-1]) + len(separator)
                if size > MAX_CHARACTERS:
                    raise ConfigError(f"a list is longer than {MAX_CHARACTERS:,} characters")
            last = said.pop()
            if not said:
                return last
            return separator.join(said) + before_last(facts, names, values) + last

        return render

    def _item(self, item: str, scope: Scope) -> Renderer:
        return self.phrase(item[1:-1], scope) if item[0] == "#" else _expression(item, scope)


@functools.lru_cache(maxsize=1024)
def _expression(text: str, scope: Scope) -> Renderer:
    """Compile an expression of strings and fields, joined by `+` and `or`."""
    options: list[list[Renderer]] = [[]]
    for term in _terms(text):
        string = term["single"] or term["double"] or ""
        options[-1].append(_field(term, scope) if term["name"] else _constant(string))
        if term["next"] == "or":
            options.append([])
    *preferred, last = map(_joined, options)

    def render(facts: Facts, names: Mapping[str, str], values: Row) -> str:
        for option in preferred:
            if said := option(facts, names, values):
                return said
        return last(facts, names, values)

    return render if preferred else last


def _terms(text: str) -> Iterator[re.Match[str]]:
    position = 0
    while term := _TERM.match(text, position):
        yield term
        if not term["next"]:
            return
        position = term.end()
    raise ConfigError(f"the expression {text[:80]!r} is not understood")


def _field(term: re.Match[str], scope: Scope) -> Renderer:
    variables = [variable for variable, _ in scope]
    if (variable := f"?{term['name']}") not in variables:
        raise ConfigError(f"{term['name'][:80]!r} has no value in {term.string[:80]!r}")
    place = variables.index(variable)
    match term["field"]:
        case None | "name":
            return lambda facts, names, values: names[values[place]]
        case "id":
            return lambda facts, names, values: values[place]
        case article if article in _ARTICLES:
            return _constant(_ARTICLES[article])
    raise ConfigError(f"the field {term['field'][:80]!r} is not understood")


def _constant(words: str) -> Renderer:
    return lambda facts, names, values: words


def _joined(parts: Sequence[Renderer]) -> Renderer:
    if len(parts) == 1:
        return parts[0]
    return lambda facts, names, values: "".join([part(facts, names, values) for part in parts])


@attrs.frozen
class _Matcher:
    scope: Scope
    """The outer scope, and then the variables that the condition brings."""
    _query: Query

    def matches(self, facts: Facts, values: Row) -> list[Row]:
        """Return the values of `scope` for which the condition holds.

        As in the original, a new variable never takes a thing that another one has.
        """
        rows = self._query.answers(facts, values)
        new_variables = len(self.scope) - len(values)
        if not new_variables or not rows:
            return rows
        wanted = len(set(values)) + new_variables
        return [row for row in rows if len(set(row)) == wanted]


@functools.lru_cache(maxsize=1024)
def _matcher(condition: str, scope: Scope, domain: Domain) -> _Matcher:
    types, literals = dict(scope), []
    for part in condition.split("&") if condition else ():
        fact = _FACT.fullmatch(part)
        arguments = [_ARGUMENT.fullmatch(x) for x in fact[2].split(",")] if fact and fact[2] else []
        typed = [(f"?{argument[1]}", argument[2]) for argument in arguments if argument]
        if not fact or len(typed) < len(arguments):
            raise ConfigError(f"the condition {part.strip()[:80]!r} is not understood")
        predicate = fact[1].replace("!", "not_")
        if _describable(domain).get(predicate) != len(typed):
            raise ConfigError(f"a condition cannot ask {part.strip()[:80]!r}")
        literals.append(Literal(predicate, tuple(variable for variable, _ in typed)))
        for variable, type_name in typed:
            if variable not in types:
                literals.append(Literal.of_type(variable, type_name))
            if types.setdefault(variable, type_name) != type_name:
                raise ConfigError(f"{variable[1:80]!r} is given two types in {condition[:80]!r}")
    return _Matcher(tuple(types.items()), Query.in_order(literals, tuple(dict(scope))))


@functools.lru_cache(maxsize=16)
def _describable(domain: Domain) -> Mapping[str, int]:
    """Return the predicates that a text's condition may use, with their arities.

    `not_p` holds once an action has deleted `p`. Left out are the predicates that a conditional
    effect sets, and `not_p` where `p` may not have been true. What the original believes about
    those depends on its planner.
    """
    arities = domain.arities | {f"not_{name}": arity for name, arity in domain.arities.items()}
    for action in domain.actions:
        for effect in action.effects:
            name, needed = effect.literal.predicate, attrs.evolve(effect.literal, positive=True)
            if effect.condition != ALWAYS:
                arities.pop(name, None)
            elif effect.literal.positive or all(needed in clause for clause in action.precondition):
                continue
            arities.pop(f"not_{name}", None)
    return arities
