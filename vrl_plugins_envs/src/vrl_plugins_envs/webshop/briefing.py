"""What the Actor is told about the shop: its rules, and one worked episode in a made-up shop."""

from collections.abc import Sequence

from vrl_core import Example, Step
from vrl_plugins_envs.webshop import pages
from vrl_plugins_envs.webshop.products import Product

_RULES = """\
You are shopping in an online store. Buy one product that meets the instruction: the right kind of \
product, with the attributes and options that it asks for, within its price limit.

Send one action at a time:
- search[words] searches the store, from any page. It ranks products by the words of their titles, \
descriptions and options, and shows the best 50, ten to a page. It has no operators and does not \
filter by price.
- click[label] clicks something on the current page. Copy the label exactly; its letter case does \
not matter.

{layout}
- A results page gives each product's id, title and price. Click an id to open that product, \
Next > or < Prev to turn the page, or Back to Search to start again.
- A product page lists its options, if it has any, in groups such as color and size. Click a value \
to select it; another value of the same group replaces it. {selection} {details} each open a page \
of details, from which < Prev returns to the product with the selections kept. On the product page \
itself, < Prev returns to the results and clears the selections.
- click[Buy Now], on a product page, buys the product with the options selected and ends the \
attempt. No option is selected until you click it.

A purchase scores from 0 to 1: the share of the instruction's attributes, options and price limit \
that it meets, reduced if it is the wrong kind of product. Only a score of 1 is a success, and \
buying nothing scores 0. Where a range of prices is shown, the product has one price within that \
range, whatever the options. An invalid action changes nothing and still costs a step."""
_LAYOUT = {
    "text": "The parts of a page are separated by [SEP].",
    "text_rich": "What can be clicked is shown as [button] label [button_].",
}
_SELECTION = {
    "text": "The page looks the same after a selection, so there is no need to click again.",
    "text_rich": "Most values are marked as clicked once selected.",
}

EXAMPLE_TASK = "i need a green leak proof bottle, and price lower than 30.00 dollars"
EXAMPLE_PRODUCTS = (
    Product(
        asin="B0EXAMPLE1",
        title="Tarnwell Leak Proof Bottle",
        description="",
        bullets=["Keeps drinks cold all day."],
        prices=[41.5],
        options={},
        attributes=["leak proof"],
        category="garden",
        query="water bottles",
        product_category="Kitchen › Water Bottles",
    ),
    Product(
        asin="B0EXAMPLE2",
        title="Ferrow Leak Proof Sports Bottle",
        description="",
        bullets=["Light enough for long walks."],
        prices=[18.99],
        options={"color": ["black", "green"]},
        attributes=["leak proof"],
        category="garden",
        query="water bottles",
        product_category="Kitchen › Water Bottles",
    ),
)


def rules(mode: pages.Mode, details: Sequence[str]) -> str:
    listed = f"{', '.join(details[:-1])} and {details[-1]}"
    return _RULES.format(layout=_LAYOUT[mode], selection=_SELECTION[mode], details=listed)


def example(mode: pages.Mode, details: Sequence[str]) -> Example:
    task, query, bottle = EXAMPLE_TASK, "leak proof bottle", EXAMPLE_PRODUCTS[1]
    chosen = {"color": "green"}

    def item(**selection: str) -> pages.Page:
        return pages.item(task, bottle, query, selection, details)

    steps = [
        (
            "I will search for the product and its main attribute.",
            f"search[{query}]",
            pages.results(task, 1, len(EXAMPLE_PRODUCTS), EXAMPLE_PRODUCTS, ()),
        ),
        ("The first costs too much. The second is under 30.", f"click[{bottle.asin}]", item()),
        ("It comes in green, which I have to select.", "click[green]", item(**chosen)),
        ("Everything matches.", "click[Buy Now]", pages.receipt(bottle, chosen, 1.0)),
    ]
    return Example(
        task,
        pages.render(pages.start(task), mode),
        tuple(Step(action, pages.render(page, mode), thought) for thought, action, page in steps),
    )
