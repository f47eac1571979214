"""A product, and how the original reads one from its record."""

import math
import re
from typing import Any, Self

import attrs

DEFAULT_PRICE = 100.0


@attrs.frozen
class Product:
    asin: str
    title: str
    description: str
    bullets: list[str]
    prices: list[float]
    """One price, or the two ends of a range."""
    options: dict[str, list[str]]
    attributes: list[str]
    category: str
    query: str
    product_category: str

    @classmethod
    def read(cls, record: dict[str, Any]) -> Self:
        """Return the product in a record. Its attributes are in another file, and are left
        empty."""
        groups = record.get("customization_options") or {}
        bullets = record.get("small_description")
        return cls(
            asin=text(record["asin"]),
            title=text(record["name"]),
            description=text(record.get("full_description")),
            bullets=texts(bullets if isinstance(bullets, list) else [bullets]),
            prices=_prices(text(record.get("pricing"))),
            options={
                name.lower(): [text(v["value"]).strip().replace("/", " | ").lower() for v in values]
                for name, values in groups.items()
                if values is not None
            },
            attributes=[],
            category=text(record.get("category")),
            query=text(record["query"]).lower().strip(),
            product_category=text(record.get("product_category")),
        )

    @property
    def shown_price(self) -> str:
        return " to ".join(f"${price}" for price in self.prices)

    @property
    def indexed_text(self) -> str:
        options = (f"{name}: {', '.join(values)}" for name, values in self.options.items())
        return " ".join([self.title, self.description, *self.bullets[:1], ", and ".join(options)])


def text(value: object) -> str:
    """Return a JSON value that has to be text. `null` and `NaN` give the empty text."""
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    raise ValueError(f"{value!r:.60} is not text")


def texts(values: object) -> list[str]:
    if not isinstance(values, list):
        raise ValueError(f"{values!r:.60} is not a list")
    return [text(value) for value in values]


def _prices(pricing: str) -> list[float]:
    if not pricing:
        return [DEFAULT_PRICE]
    try:
        if prices := [float(re.sub(r"[^\d.]", "", piece)) for piece in pricing.split("$")[1:3]]:
            return prices
    except ValueError:
        pass
    raise ValueError(f"the price {pricing!r:.60} is not like '$12.50'")
