"""Goals in the official order, with prices and price caps from a private generator."""

import hashlib
import math
import random
import re
from array import array
from pathlib import Path
from typing import Any, Literal

import attrs
import numpy as np
from numpy.typing import NDArray

from vrl_plugins_envs.webshop.products import Product, text, texts
from vrl_plugins_envs.webshop.storage import Shelf, load_array, save_array, shelve

Kind = Literal["human", "synthetic"]

MOST_GOALS = 100_000_000
ORDER_SEED = 233
CAPS = range(10, 1000, 10)
NO_CAP = 1_000_000
OFFICIAL_COUNT = 12_087
TEST_GOALS = 500
OFFICIAL_TEST_DIGEST = "b9c29c6581e565f14040b33a59df36d9418d78f2b45d8a0a9a133a2fc8e2a4d5"
"""Of the test goals in the original's human_goals.json; see `order_digest`."""


@attrs.frozen
class Goal:
    instruction: str
    target: Product
    attributes: list[str]
    options: list[str] | list[tuple[str, str]]
    """Values in a human goal; (name, value) pairs in a synthetic one."""
    cap: float


@attrs.frozen
class Request:
    """An instruction about a product. It has one price cap, and stands for `count` goals."""

    product: int
    instruction: str
    attributes: list[str]
    options: list[str] | None
    """None in a synthetic one, which makes a goal of each combination of the product's options."""
    count: int = 1


def human_requests(number: int, entries: list[dict[str, Any]]) -> list[Request]:
    return [
        Request(
            number,
            text(entry["instruction"]).strip("."),
            attributes,
            texts(entry["instruction_options"]),
        )
        for entry in entries
        if (attributes := texts(entry["instruction_attributes"]))
    ]


def synthetic_requests(number: int, product: Product, entry: dict[str, Any]) -> list[Request]:
    if entry.get("instruction") is None:
        return []
    attributes = texts(entry["instruction_attributes"])
    count = math.prod(map(len, product.options.values()))
    return [Request(number, text(entry["instruction"]), attributes, None, count)]


def save_goals(folder: Path, kind: Kind, requests: list[Request]) -> None:
    with shelve(folder / kind) as add:
        for request in requests:
            add(attrs.astuple(request, recurse=False))
    counts = [request.count for request in requests]
    order = array("i", range(sum(counts)))
    random.Random(ORDER_SEED).shuffle(order)
    save_array(folder / f"{kind}_order", order)
    save_array(folder / f"{kind}_starts", np.cumsum([0, *counts]))
    save_array(folder / f"{kind}_products", array("i", [request.product for request in requests]))


class Goals:
    """The goals of one kind by position, and the scored price of each product."""

    def __init__(self, folder: Path, kind: Kind, seed: int) -> None:
        self._products = Shelf(folder / "products")
        self._requests = Shelf(folder / kind)
        self._order = load_array(folder / f"{kind}_order")
        self._starts = load_array(folder / f"{kind}_starts")
        rng = random.Random(seed)
        self.prices = draw_prices(load_array(folder / "prices"), rng)
        self._caps = draw_caps(self.prices[load_array(folder / f"{kind}_products")], rng)

    def __len__(self) -> int:
        return len(self._order)

    def __getitem__(self, position: int) -> Goal:
        number, combination = self._locate(position)
        request, cap = Request(*self._requests[number]), self._caps[number]
        target = Product(*self._products[request.product])
        pairs = [] if request.options is not None else _combination(target.options, combination)
        instruction = request.instruction
        if pairs:
            instruction += " with " + ", and ".join(f"{name}: {value}" for name, value in pairs)
        if cap != NO_CAP:
            instruction += f", and price lower than {cap:.2f} dollars"
        return Goal(instruction, target, request.attributes, request.options or pairs, cap)

    def _locate(self, position: int) -> tuple[int, int]:
        """The number of a goal's request, and which of that request's goals it is."""
        unshuffled = int(self._order[position])
        number = int(self._starts.searchsorted(unshuffled, "right")) - 1
        return number, unshuffled - int(self._starts[number])

    def in_official_order(self) -> bool:
        if len(self) != OFFICIAL_COUNT:
            return False
        requests = (Request(*self._requests[self._locate(n)[0]]) for n in range(TEST_GOALS))
        return order_digest([each.instruction for each in requests]) == OFFICIAL_TEST_DIGEST


def order_digest(instructions: list[str]) -> str:
    """Only letters and digits count, because the published list has lost some punctuation."""
    lines = (re.sub("[^a-z0-9]", "", instruction.lower()) for instruction in instructions)
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def draw_prices(ranges: NDArray[np.float64], rng: random.Random) -> NDArray[np.float64]:
    """A row of `ranges` is a price and NaN, or the two ends to draw between."""
    prices, drawn = ranges[:, 0].copy(), ~np.isnan(ranges[:, 1])
    prices[drawn] = list(map(rng.uniform, prices[drawn].tolist(), ranges[drawn, 1].tolist()))
    return prices


def draw_caps(prices: NDArray[np.float64], rng: random.Random) -> list[int]:
    """For each price, the larger of two of the four next caps above it.

    The two are those of `rng.sample(candidates, 2)`, which takes four times as long.
    """
    caps, below = [], rng.randrange
    for lowest in np.searchsorted(CAPS, prices, "right").tolist():
        if (count := min(4, len(CAPS) - lowest)) < 2:
            caps.append(NO_CAP)
            continue
        first, second = below(count), below(count - 1)
        caps.append(CAPS[lowest + (count - 1 if first == second else max(first, second))])
    return caps


def _combination(options: dict[str, list[str]], number: int) -> list[tuple[str, str]]:
    """Groups are sorted by name, and the last one varies fastest."""
    pairs = []
    for name in sorted(options, reverse=True):
        number, choice = divmod(number, len(options[name]))
        pairs.append((name, options[name][choice]))
    return pairs[::-1]
