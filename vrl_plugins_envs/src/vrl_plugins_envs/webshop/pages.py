"""The shop's pages as lists of pieces, and the two ways of writing one down."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Literal

from vrl_plugins_envs.webshop.products import Product

Mode = Literal["text", "text_rich"]
Role = Literal["plain", "button", "product", "visited", "option", "chosen"]
Page = list[tuple[Role, str]]

BACK, PREV, NEXT, BUY = "Back to Search", "< Prev", "Next >", "Buy Now"
DETAILS = ("Description", "Features", "Reviews", "Attributes")
_RICH: dict[Role, str] = {
    "plain": "{}\n",
    "button": "[button] {} [button_]\n",
    "product": "\n[button] {} [button_]\n",
    "visited": "\n[clicked button] {} [clicked button_]\n",
    "option": "  [button] {} [button_]\n",
    "chosen": "  [clicked button] {} [clicked button_]\n",
}


def start(instruction: str) -> Page:
    return _plain("WebShop", "Instruction: ", instruction) + _buttons("Search")


def results(
    instruction: str, number: int, total: int, products: Sequence[Product], visited: Collection[str]
) -> Page:
    page = _header(instruction) + _plain(f"Page {number} (Total results: {total})")
    page += _buttons(PREV, NEXT) if number > 1 else _buttons(NEXT)
    for product in products:
        page.append(("visited" if product.asin in visited else "product", product.asin))
        page += _plain(product.title, product.shown_price)
    return page


def item(
    instruction: str,
    product: Product,
    query: str,
    chosen: Mapping[str, str],
    details: Sequence[str],
) -> Page:
    # The original marks an option as chosen where it finds it, in quotes, in the page's address.
    address = f"{query.replace(' ', '+')}/{json.dumps(chosen)}"
    page = _header(instruction) + _buttons(PREV)
    for name, values in product.options.items():
        page += _plain(name)
        page += [("chosen" if f'"{value}"' in address else "option", value) for value in values]
    page += _plain(product.title, f"Price: {product.shown_price}", "Rating: N.A.")
    return page + _buttons(*details, BUY)


def detail(instruction: str, product: Product, name: str) -> Page:
    texts = []
    if name == "Description":
        texts = [product.description]
    elif name == "Features":
        texts = [f" {bullet}" for bullet in product.bullets]
    elif name == "Attributes":
        texts = [f" {attribute}" for attribute in product.attributes]
        texts += [product.category, product.query, product.product_category]
    return _header(instruction) + _buttons(PREV) + _plain(*texts)


def receipt(product: Product, chosen: Mapping[str, str], score: float) -> Page:
    options = json.dumps(chosen, sort_keys=True, ensure_ascii=False)
    bought = ("Purchased", "asin", product.asin, "title", product.title, "options", options)
    scored = ("Your score (min 0.0, max 1.0)", str(score))
    return _plain("Thank you for shopping with us!", *bought, *scored)


def render(page: Page, mode: Mode) -> str:
    shown = []
    for role, text in page:
        if text.strip(" \t\n\f\r"):
            shown.append((role, text))
        elif text and "\n" not in text:  # The original's HTML parser leaves one space of this.
            shown.append((role, " "))
    if mode == "text":
        return " [SEP] ".join([text.strip() for _, text in shown])
    clicked = [f"You have clicked {text}.\n" for role, text in shown if role == "chosen"]
    return "".join(clicked[::-1] + [_RICH[role].format(text) for role, text in shown])


def clickables(page: Page) -> list[str]:
    """Return the labels that can be clicked, in the original's order: buttons come first."""
    buttons = [text.lower() for role, text in page if role == "button"]
    others = [text.lower() for role, text in page if role not in ("button", "plain")]
    return list(dict.fromkeys(buttons + others))


def _header(instruction: str) -> Page:
    return _plain("Instruction:", instruction) + _buttons(BACK)


def _plain(*texts: str) -> Page:
    return [("plain", text) for text in texts]


def _buttons(*labels: str) -> Page:
    return [("button", label) for label in labels]
