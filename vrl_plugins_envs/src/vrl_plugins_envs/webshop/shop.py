"""An open index: what all the episodes of an environment share."""

import functools

from vrl_plugins_envs.webshop.goals import Goals, Kind
from vrl_plugins_envs.webshop.index import Index
from vrl_plugins_envs.webshop.products import Product
from vrl_plugins_envs.webshop.search import Searcher
from vrl_plugins_envs.webshop.storage import JsonList


class Shop:
    """The goals, products and search of one index. A product is known by its number."""

    def __init__(self, index: Index, kind: Kind, seed: int) -> None:
        self.hashes = index.hashes
        self.goals = Goals(index.folder, kind, seed)
        self.search = Searcher(index.folder).search
        products = JsonList(index.folder / "products")
        self.size = len(products)
        self.product = functools.lru_cache(2048)(lambda number: Product(*products[number]))

    def price(self, number: int) -> float:
        """Return the price that is scored. The shopper sees only the range that it was drawn
        from."""
        return float(self.goals.prices[number])
