"""The seeded order of an environment's cases, and which of them a `limit` takes.

A case's kind is its family, or else its task type. Its ordinal is its index in the environment.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from vrl_core.contract.records import Case
from vrl_core.inference.units import Unit, choose_unit

SMALL_KIND = 10


def kinds(cases: Sequence[Case]) -> list[str | None]:
    """Return each case's family or else its task type. A task with one case is not a type."""
    tasks = Counter(case.task for case in cases)
    return [case.family or (case.task if tasks[case.task] > 1 else None) for case in cases]


def evenly(cases: Sequence[Case], limit: int, kept: Collection[int] = ()) -> list[int]:
    """Return the ordinals of `limit` cases: those `kept`, and then one of each kind in turn.

    The choice does not depend on the seed, and a higher limit only adds to it.
    """
    taken: Counter[str | None] = Counter()
    turns = []
    for ordinal, kind in sorted(enumerate(kinds(cases)), key=lambda each: each[0] not in kept):
        # Kinds take their turns in a scrambled order, since neighbours tend to be alike.
        turns.append((ordinal not in kept, taken[kind], _draw("limit", kind), ordinal))
        taken[kind] += 1
    return sorted(ordinal for *_, ordinal in sorted(turns)[:limit])


def shuffled(cases: Sequence[Case], seed: int | str, unit: Unit | None) -> list[int]:
    """Return the cases' ordinals in an order whose every prefix is a fair sample of them all.

    Each kind is spread over the whole order in proportion to its size. Where the family is the
    unit, families weigh equally, so every one of them comes once before any comes again.
    """
    members = defaultdict(list)
    for ordinal, kind in enumerate(kinds(cases)):
        members[kind].append((_draw(seed, cases[ordinal].id), ordinal))
    by_family = choose_unit(len({case.family for case in cases} - {None}), unit) == "family"
    places = []
    for kind, drawn in members.items():
        offset = _draw(seed, kind)
        start = 0.5
        if by_family:
            start = 0.0
        elif len(drawn) < SMALL_KIND:  # Otherwise small kinds would bunch at the same places.
            start = offset
        for rank, (_, ordinal) in enumerate(sorted(drawn)):
            places.append(((rank + start) / len(drawn), offset, ordinal))
    return [ordinal for *_, ordinal in sorted(places)]


def stream_order(cases: Sequence[Case], seed: int, repeat: int) -> list[int]:
    """Return the cases' ordinals as the streams of one repeat meet them."""
    return shuffled(cases, f"{seed}/{repeat}", None)


def _draw(seed: int | str, name: str | None) -> float:
    """Return a uniform number that is the same on every machine, whatever other names there are."""
    digest = hashlib.blake2b(ascii((seed, name)).encode(), digest_size=6).digest()
    return int.from_bytes(digest) / 2**48
