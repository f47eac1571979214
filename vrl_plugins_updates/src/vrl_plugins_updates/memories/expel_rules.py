"""ExpeL's list of rules. A model proposes operations, and code keeps the counts."""

import re
from collections.abc import Iterable

import attrs

TARGET = 20
"""From this many rules on, the model is told that the list is full."""
CROWDED = 25
"""From this many rules on, a vote to remove one counts three times."""
MOST_OPERATIONS = 4
_ORDER = ("REMOVE", "AGREE", "EDIT", "ADD")
_OPERATION = re.compile(
    r"[^a-z]{0,9}(remove|agree|edit|add)\b(?: with)?(?: (?:new )?rule)?[ *#<\[]{0,4}(\d{0,6})"
    r"[ *>\]]{0,4}(?:[:.–-][ *]{0,4}(.*))?",
    re.IGNORECASE,
)


@attrs.define
class Rule:
    text: str
    count: int = 2
    """Its support. It starts at 2, and the rule is dropped at 0."""


@attrs.frozen
class _Operation:
    verb: str
    rule: Rule | None
    """The rule that it is about. An ADD has none."""
    text: str


@attrs.define
class Rules:
    rules: list[Rule] = attrs.Factory(list)

    def __str__(self) -> str:
        return "\n".join(f"{number}. {rule.text}" for number, rule in enumerate(self.rules, 1))

    @property
    def is_full(self) -> bool:
        return len(self.rules) >= TARGET

    def apply(self, lines: Iterable[str]) -> bool:
        """Apply the operations among the lines of a reply. Return whether there were any."""
        operations = self._operations(lines)[:MOST_OPERATIONS]
        removal = 3 if len(self.rules) >= CROWDED else 1
        for operation in sorted(operations, key=lambda each: _ORDER.index(each.verb)):
            if operation.rule is None:
                self.rules.append(Rule(operation.text))
            elif operation.verb == "REMOVE":
                operation.rule.count -= removal
            else:
                operation.rule.count += 1
                if operation.verb == "EDIT":
                    operation.rule.text = operation.text
        kept = [rule for rule in self.rules if rule.count > 0]
        self.rules = sorted(kept, key=lambda rule: -rule.count)
        return bool(operations)

    def _operations(self, lines: Iterable[str]) -> list[_Operation]:
        """Return each operation that makes sense, with at most one for any rule."""
        numbered = {str(number): rule for number, rule in enumerate(self.rules, 1)}
        by_text = {rule.text.casefold(): rule for rule in self.rules}
        found: dict[object, _Operation] = {}
        for match in filter(None, (_OPERATION.fullmatch(line.strip()) for line in lines)):
            verb, text = match[1].upper(), (match[3] or "").strip()
            rule = numbered.get(match[2])
            if verb == "ADD":
                rule = by_text.get(text.casefold())
                verb = "AGREE" if rule else "ADD"
            if (rule or verb == "ADD") and (text or verb in ("AGREE", "REMOVE")):
                found.setdefault(
                    id(rule) if rule else text.casefold(), _Operation(verb, rule, text)
                )
        return list(found.values())
