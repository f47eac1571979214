import attrs
import pytest

from tests.envs.webshop.catalogue import record
from vrl_plugins_envs.webshop.goals import Goal
from vrl_plugins_envs.webshop.nouns import plain_words
from vrl_plugins_envs.webshop.products import Product
from vrl_plugins_envs.webshop.reward import reward, similar, type_factor


def product(title="Kettle", query="kettles", **fields):
    return Product.read(record("B1", title, query=query, **fields))


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("large", "x-large", True),
        ("10", "10.5", True),
        ("machine washable", "machine wash", True),
        ("café", "caf", True),
        ("small", "large", False),
        ("!", "!", False),
    ],
)
def test_fuzzy_matching(first, second, expected):
    assert similar(first, second) == expected


@pytest.mark.parametrize(
    ("wanted", "chosen", "score"),
    [
        (["navy blue"], ["sky blue"], 1),
        (["tan"], ["titanium"], 1),
        (["blue", "dark blue"], ["blue"], 1),
        (["blue"], ["red"], 0.5),
        ([("color", "blue")], ["navy blue"], 1),
        ([("color", "titanium")], ["titanium"], 0.5),
    ],
)
def test_options_are_scored_with_the_originals_oddities(wanted, chosen, score):
    assert reward(Goal("", product(), [], wanted, 20), product(), chosen, 20, plain_words) == score


def test_attributes_count_from_the_list_or_the_text_and_price_up_to_the_cap():
    bought = attrs.evolve(product(small_description=["Is BPA", "free"]), attributes=["steel body"])
    goal = Goal("", product(), ["steel", "bpa free", "cordless"], [], 20)
    assert reward(goal, bought, [], 20, plain_words) == 3 / 4
    assert reward(goal, bought, [], 20.01, plain_words) == 2 / 4


@pytest.mark.parametrize(
    ("nouns", "bought", "factor"),
    [
        (5, product("Lamp"), 0),
        (11, product("Kettle"), 0.1),
        (5, product("Kettle", "pots"), 0.5),
        (5, product("Kettle"), 1),
        (5, product("Kettle", "pots", product_category="Home › Kitchen "), 1),
        (4, product("Kettle", "pots"), 1),
        (0, product("Lamp", "lamps"), 0.5),
    ],
)
def test_the_type_factor(nouns, bought, factor):
    target = product("Kettle " * nouns, product_category="Home › Kitchen › Kettles")
    assert type_factor(target, bought, plain_words) == factor
