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
from vrl_plugins_envs.webshop.storage import JsonList, load_array, save_array, write_json_list

Kind = Literal["human", "synthetic"]

MOST_GOALS = 100_000_000
ORDER_SEED = 233
CAPS = range(10, 1000, 10)
NO_CAP = 1_000_000
OFFICIAL_COUNT = 12_087
TEST_GOALS = 500
OFFICIAL_TEST_DIGEST = "b9c29c6581e565f14040b33a59df36d9418d78f2b45d8a0a9a133a2fc8e2a4d5"
"""The `order_digest` of the test goals in the original's human_goals.json."""


@attrs.frozen
class Goal:
    instruction: str
    target: Product
    attributes: list[str]
    options: list[str] | list[tuple[str, str]]
    """The wanted values in a human goal, and (name, value) pairs in a synthetic one."""
    cap: float
    """The highest price that meets the goal."""


@attrs.frozen
class Instruction:
    """An instruction about a product. It has one price cap, and stands for `count` goals."""

    product: int
    """The product's number in the catalogue."""
    wording: str
    attributes: list[str]
    options: list[str] | None
    """The wanted values. A synthetic instruction has None, and a goal for each combination."""
    count: int = 1


def human_instructions(number: int, entries: list[dict[str, Any]]) -> list[Instruction]:
    return [
        Instruction(
            number,
            text(entry["instruction"]).strip("."),
            attributes,
            texts(entry["instruction_options"]),
        )
        for entry in entries
        if (attributes := texts(entry["instruction_attributes"]))
    ]


def synthetic_instructions(
    number: int, product: Product, entry: dict[str, Any]
) -> list[Instruction]:
    if entry.get("instruction") is None:
        return []
    attributes = texts(entry["instruction_attributes"])
    count = math.prod(map(len, product.options.values()))
    return [Instruction(number, text(entry["instruction"]), attributes, None, count)]


def save_goals(folder: Path, kind: Kind, instructions: list[Instruction]) -> None:
    with write_json_list(folder / kind) as add:
        for instruction in instructions:
            add(attrs.astuple(instruction, recurse=False))
    counts = [instruction.count for instruction in instructions]
    order = array("i", range(sum(counts)))
    random.Random(ORDER_SEED).shuffle(order)
    save_array(folder / f"{kind}_order", order)
    save_array(folder / f"{kind}_starts", np.cumsum([0, *counts]))
    save_array(
        folder / f"{kind}_products",
        array("i", [instruction.product for instruction in instructions]),
    )


class Goals:
    """The goals of one kind by position, and the scored price of each product."""

    def __init__(self, folder: Path, kind: Kind, seed: int) -> None:
        self._products = JsonList(folder / "products")
        self._instructions = JsonList(folder / kind)
        self._order = load_array(folder / f"{kind}_order")
        self._starts = load_array(folder / f"{kind}_starts")
        rng = random.Random(seed)
        self.prices = draw_prices(load_array(folder / "prices"), rng)
        self._caps = draw_caps(self.prices[load_array(folder / f"{kind}_products")], rng)

    def __len__(self) -> int:
        return len(self._order)

    def __getitem__(self, position: int) -> Goal:
        number, combination = self._locate(position)
        instruction, cap = Instruction(*self._instructions[number]), self._caps[number]
        target = Product(*self._products[instruction.product])
        pairs = []
        if instruction.options is None:
            pairs = _combination(target.options, combination)
        wording = instruction.wording
        if pairs:
            wording += " with " + ", and ".join(f"{name}: {value}" for name, value in pairs)
        if cap != NO_CAP:
            wording += f", and price lower than {cap:.2f} dollars"
        return Goal(wording, target, instruction.attributes, instruction.options or pairs, cap)

    def _locate(self, position: int) -> tuple[int, int]:
        """Return the number of a goal's instruction, and which of that instruction's goals it
        is."""
        unshuffled = int(self._order[position])
        number = int(self._starts.searchsorted(unshuffled, "right")) - 1
        return number, unshuffled - int(self._starts[number])

    def in_official_order(self) -> bool:
        if len(self) != OFFICIAL_COUNT:
            return False
        instructions = (
            Instruction(*self._instructions[self._locate(n)[0]]) for n in range(TEST_GOALS)
        )
        return order_digest([each.wording for each in instructions]) == OFFICIAL_TEST_DIGEST


def order_digest(instructions: list[str]) -> str:
    """Hash the instructions' letters and digits. The published list has lost some punctuation."""
    lines = (re.sub("[^a-z0-9]", "", instruction.lower()) for instruction in instructions)
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def draw_prices(ranges: NDArray[np.float64], rng: random.Random) -> NDArray[np.float64]:
    """Return each product's price. A row of `ranges` is a price and NaN, or the ends of a range."""
    prices, drawn = ranges[:, 0].copy(), ~np.isnan(ranges[:, 1])
    prices[drawn] = list(map(rng.uniform, prices[drawn].tolist(), ranges[drawn, 1].tolist()))
    return prices


def draw_caps(prices: NDArray[np.float64], rng: random.Random) -> list[int]:
    """Return a price cap for each price: the larger of two drawn from the next four above it.

    The draws equal those of the original's `rng.sample(candidates, 2)`, in a quarter of the time.
    """
    caps = []
    for lowest in np.searchsorted(CAPS, prices, "right").tolist():
        count = min(4, len(CAPS) - lowest)
        if count < 2:
            caps.append(NO_CAP)
            continue
        first, second = rng.randrange(count), rng.randrange(count - 1)
        # If `sample` draws a place twice, the last candidate has moved into it.
        larger = count - 1 if first == second else max(first, second)
        caps.append(CAPS[lowest + larger])
    return caps


def _combination(options: dict[str, list[str]], number: int) -> list[tuple[str, str]]:
    """Return one combination of options, by its number.

    The groups are sorted by name, and the last one varies fastest.
    """
    pairs = []
    for name in sorted(options, reverse=True):
        number, choice = divmod(number, len(options[name]))
        pairs.append((name, options[name][choice]))
    return pairs[::-1]
