"""The score of a purchase, equal to the original's to the last bit, oddities included."""

import functools
import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from vrl_plugins_envs.webshop.goals import Goal
from vrl_plugins_envs.webshop.nouns import Nouns
from vrl_plugins_envs.webshop.products import Product

COLOURS: list[str] = re.findall(
    r"\w+",
    """
    alabaster apricot aqua ash asphalt azure banana beige black blue blush bordeaux bronze brown
    burgundy camel camo caramel champagne charcoal cheetah chestnut chocolate christmas coffee
    cognac copper coral cranberry cream crystal dark denim eggplant elephant espresso fuchsia gold
    granite grape graphite grass gray green grey heather indigo ivory ivy khaki lavender lemon
    leopard light lilac lime magenta maroon mauve merlot midnight mint mocha multicolor mushroom
    mustard natural navy nude olive orange peach pewter pink plum purple rainbow red rose royal
    rust sand sapphire seashell silver skull slate steel stone stonewash sunflower tan taupe teal
    tiger turquoise violet walnut wheat white wine yellow
    """,
)
THRESHOLD = 85


def reward(
    goal: Goal, product: Product, chosen: Iterable[str], price: float, nouns: Nouns
) -> float:
    texts = [product.title.lower(), " ".join(product.bullets).lower(), product.description.lower()]
    attributes = sum(
        any(wanted in text for text in texts)
        or any(similar(attribute, wanted) for attribute in product.attributes)
        for wanted in goal.attributes
    )
    values = [_colour(value) for value in chosen]
    options = sum(
        any(similar(value, wanted) for value in values) for wanted in map(_colour, goal.options)
    )
    met = attributes + options
    if price <= goal.cap:
        met += 1
    share = met / (len(goal.attributes) + len(goal.options) + 1)
    return share * type_factor(goal.target, product, nouns)


def type_factor(target: Product, product: Product, nouns: Nouns) -> float:
    """Return how far the product is the kind of thing that was asked for, from 0 to 1."""
    wanted = nouns(target.title)
    shared = len(set(wanted) & set(nouns(product.title))) / len(wanted) if wanted else 0.2
    if shared < 0.1:
        return 0.1 if shared else 0.0
    alike = product.query == target.query or len(_levels(product) & _levels(target)) >= 2
    return 1.0 if shared > 0.2 or alike else 0.5


def similar(first: str, second: str) -> bool:
    """Return whether thefuzz 0.19's `token_set_ratio` is above the threshold.

    That version uses difflib, which is slow. rapidfuzz's ratio is never lower and is far quicker,
    so it rules out most pairs first.
    """
    from rapidfuzz.fuzz import ratio as upper_bound

    ours, theirs = _words(first), _words(second)
    if not ours or not theirs:
        return False
    if ours <= theirs or theirs <= ours:
        return True
    common = sorted(ours & theirs)
    both = " ".join(common)
    left, right = (" ".join(common + sorted(rest)) for rest in (ours - theirs, theirs - ours))
    return any(
        upper_bound(a, b) > THRESHOLD
        and round(100 * SequenceMatcher(None, a, b).ratio()) > THRESHOLD
        for a, b in ((both, left), (both, right), (left, right))
    )


@functools.lru_cache(4096)
def _words(text: str) -> frozenset[str]:
    return frozenset(re.sub(r"\W", " ", re.sub("[\x80-\xff]", "", text)).lower().split())


def _colour(option: str | tuple[str, str]) -> str:
    """Return the first colour that an option names, or else the option as text.

    A colour may be any part of a value, but has to equal a member of a (name, value) pair.
    """
    for colour in COLOURS:
        if colour in option:
            return colour
    return str(option)


def _levels(product: Product) -> set[str]:
    return {level.strip() for level in product.product_category.split("›")}
