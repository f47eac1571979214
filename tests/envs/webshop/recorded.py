"""Results recorded from the original, in the form that our code takes."""

import itertools
import json

import attrs

from tests.envs.webshop.catalogue import open_shop
from vrl_plugins_envs.webshop.goals import Goal
from vrl_plugins_envs.webshop.reward import reward


def rows(data, name):
    with (data / "expected" / f"{name}.jsonl").open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def products(shop):
    """Each product's number by its ASIN."""
    return {shop.product(number).asin: number for number in range(shop.size)}


def recorded_nouns(data, shop):
    """The original's tagger, for the titles of its 1,000 products."""
    tagged = {row["asin"]: row["nouns"] for row in rows(data, "title_nouns")}
    return {shop.product(n).title: tagged[asin] for asin, n in products(shop).items()}.__getitem__


def purchases(data, shop):
    """Each recorded reward: the rows of rewards.jsonl, with `goal` and `product` as records."""
    numbers = products(shop)
    for row in rows(data, "rewards"):
        goal = row["goal"]
        options = goal["goal_options"]
        yield row | {
            "product": shop.product(numbers[row["asin"]]),
            "goal": Goal(
                goal["instruction_text"],
                attrs.evolve(shop.product(numbers[goal["asin"]]), title=goal["name"]),
                goal["attributes"],
                list(options.items()) if isinstance(options, dict) else options,
                goal["price_upper"],
            ),
        }


def substitutes(data):
    """Purchases of each other product on the first page of results for an instruction."""
    for kind in ("human", "synthetic"):
        shop = open_shop(data, kind)
        for goal in itertools.islice(shop.goals, 500):
            wanted = [option[1] if kind == "synthetic" else option for option in goal.options]
            for hit in shop.search(goal.instruction)[:10]:
                product, price = shop.product(hit), shop.price(hit)
                offered = [value for group in product.options.values() for value in group]
                options = {value: value for value in wanted if value in offered}
                if product.asin != goal.target.asin:
                    yield {"goal": goal, "product": product, "options": options, "price": price}


def score(purchase, nouns):
    options = purchase["options"].values()
    return reward(purchase["goal"], purchase["product"], options, purchase["price"], nouns)
