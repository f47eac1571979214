"""A small made-up catalogue, in the format of the official files."""

import json

from tests.envs.webshop.taggers import HAS_MODEL, write_stand_in
from vrl_plugins_envs.webshop.files import Files
from vrl_plugins_envs.webshop.index import open_index
from vrl_plugins_envs.webshop.shop import Shop

KITCHEN = "Home & Kitchen › Kitchen & Dining › "


def record(asin, name, pricing="$10.00", query="things", options=None, **fields):
    """A product. `options` maps the name of a group to its values."""
    groups = {group: [{"value": v} for v in values] for group, values in (options or {}).items()}
    return {
        "asin": asin,
        "name": name,
        "full_description": "",
        "small_description": [""],
        "pricing": pricing,
        "customization_options": groups or "",
        "category": "garden",
        "query": query,
        "product_category": query,
        **fields,
    }


def instruction(text, attributes, options=()):
    return {
        "instruction": text,
        "instruction_attributes": list(attributes),
        "instruction_options": list(options),
    }


PRODUCTS = [
    record(
        "B0KETTLE01",
        "Brindle Electric Kettle with Auto Shutoff",
        "$24.50",
        "kettles",
        {"Color": ["Black", "Navy Blue", "Red/White"], "Size": ["1 Litre", "2 Litre"]},
        full_description="A stainless steel kettle that boils in three minutes.",
        small_description=["Cordless base.", "Limescale filter."],
        product_category=KITCHEN + "Kettles",
    ),
    record(
        "B0KETTLE02",
        "Orla Stovetop Whistling Kettle",
        "$61.00",
        "kettles",
        {"Color": ["Copper", "Blue"]},
        product_category=KITCHEN + "Kettles",
    ),
    record(
        "B0SOCKS001",
        "Hallam Men's Wool Hiking Socks",
        "$9.99 - $15.99",
        "socks",
        {"Size": ["Small", "Large"]},
        small_description="Machine wash cold.",
    ),
    record("B0LAMP0001", "Quill Desk Lamp", "", "lamps", full_description="It is dimmable."),
    record("B0PIANO001", "Marlow Upright Piano", "$1,250.00", "pianos"),
    *(record(f"B0MUG000{n:02}", f"Plain Mug No. {n}", f"${n}.25", "mugs") for n in range(1, 24)),
]
ATTRIBUTES = {
    "B0KETTLE01": {
        "attributes": ["stainless steel", "auto shutoff"],
        **instruction("Find me stainless steel kettles", ["stainless steel"]),
    },
    "B0KETTLE02": {"attributes": ["stainless steel"]},
    "B0SOCKS001": {
        "attributes": ["machine wash"],
        **instruction("Find me machine wash socks", ["machine wash"]),
    },
    "B0PIANO001": {"attributes": ["solid wood"]},
}
HUMAN = {
    "B0KETTLE01": [
        instruction(
            "i need a blue 2 litre electric kettle of stainless steel.",
            ["stainless steel"],
            ["navy blue", "2 litre"],
        ),
        instruction("any kettle will do", []),
    ],
    "B0SOCKS001": [
        instruction("i want large wool socks that i can machine wash", ["machine wash"], ["large"])
    ],
    "B0LAMP0001": [instruction("find me a dimmable desk lamp", ["dimmable"])],
    "B0PIANO001": [instruction("i would like an upright piano of solid wood", ["solid wood"])],
}
KETTLE, SOCKS, LAMP, PIANO = "1", "3", "2", "0"
SOLUTIONS = {
    KETTLE: [
        "search[electric kettle]",
        "click[b0kettle01]",
        "click[navy blue]",
        "click[2 litre]",
        "click[buy now]",
    ],
    SOCKS: ["search[wool socks]", "click[b0socks001]", "click[large]", "click[buy now]"],
    LAMP: ["search[desk lamp]", "click[b0lamp0001]", "click[buy now]"],
    PIANO: ["search[upright piano]", "click[b0piano001]", "click[buy now]"],
}
"""The actions that solve each human goal, by case id."""


def write_catalogue(folder, products=PRODUCTS, attributes=ATTRIBUTES, human=HUMAN):
    """Write 28 products with 4 human and 8 synthetic goals, and return the folder for `data`."""
    folder.mkdir(parents=True, exist_ok=True)
    contents = {"shuffle_1000": products, "ins_v2_1000": attributes, "human_ins": human}
    for name, content in contents.items():
        (folder / f"items_{name}.json").write_text(json.dumps(content), encoding="utf-8")
    if not HAS_MODEL:
        write_stand_in(folder)
    return folder


async def play(env, case_id, *actions):
    """The result of each action, in one episode."""
    async with env.open(env.select([case_id])[0], 1) as episode:
        return [await episode.step(action) for action in actions]


def open_shop(data, goals="human", catalogue="auto"):
    """The products, goals and search of a folder, as records."""
    files = Files.find(data, catalogue, need_human=goals == "human")
    return Shop(open_index(files), goals, seed=0)
