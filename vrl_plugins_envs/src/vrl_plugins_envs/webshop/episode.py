"""One trial, from the search page to a purchase."""

from collections.abc import Sequence

from vrl_core import Episode, StepResult
from vrl_plugins_envs.webshop import pages
from vrl_plugins_envs.webshop.actions import parse, search_for, unquoted
from vrl_plugins_envs.webshop.goals import Goal
from vrl_plugins_envs.webshop.nouns import Nouns
from vrl_plugins_envs.webshop.reward import reward
from vrl_plugins_envs.webshop.shop import Shop

PAGE_SIZE = 10


class WebShopEpisode(Episode):
    def __init__(
        self, shop: Shop, goal: Goal, nouns: Nouns, mode: pages.Mode, details: Sequence[str]
    ) -> None:
        self._shop, self._goal, self._nouns = shop, goal, nouns
        self._mode: pages.Mode = mode
        self._details = {name.lower(): name for name in details}
        self._score: float | None = None
        self._query = ""
        self._hits: list[int] = []
        self._page_number = 1
        self._item: int | None = None
        self._chosen: dict[str, str] = {}
        self._visited: set[str] = set()
        self.task = goal.instruction
        self._page = pages.start(self.task)
        self.observation = pages.render(self._page, mode)

    async def step(self, action: str) -> StepResult:
        verb, argument = parse(action)
        if verb == "click" and argument not in (labels := self._labels()):
            # Reading a reply takes off quotes, even those that are part of an option's own label.
            argument = next((each for each in labels if unquoted(each) == argument), argument)
        if problem := self._problem(verb, argument):
            notice = f"Invalid action: {problem} Nothing has changed.\n"
        else:
            notice = ""
            self._page = self._search(argument) if verb == "search" else self._click(argument)
        return StepResult(
            notice + pages.render(self._page, self._mode),
            done=self._score is not None,
            success=self._score == 1,
            reward=self._score or 0.0,
            valid=not problem,
        )

    async def actions(self) -> list[str]:
        """List every click that works here. The search page has none, and lists one search."""
        if self._page == pages.start(self.task):
            return [search_for(self.task.partition(", and price lower than")[0] or " ")]
        clicks = {label: f"click[{label}]" for label in self._labels()}
        return [click for label, click in clicks.items() if parse(click) == ("click", label)]

    def _labels(self) -> list[str]:
        return [label for label in pages.clickables(self._page) if label != "search"]

    def _problem(self, verb: str, argument: str) -> str | None:
        if self._score is not None:
            return "the purchase ended the episode."
        if verb not in ("search", "click"):
            return "write search[words] or click[label], in lower case and with no [ inside."
        if verb == "click" and argument == "search":
            return "to search, write search[words]."
        if verb == "click" and argument not in self._labels():
            return "this page has no button, product id or option with that label."
        return None

    def _search(self, query: str) -> pages.Page:
        self._query, self._hits = query, self._shop.search(query)
        return self._results(1)

    def _click(self, label: str) -> pages.Page:
        if label == pages.BACK.lower():
            self._visited.clear()
            return pages.start(self.task)
        if self._item is None:
            return self._click_in_results(label)
        product = self._shop.product(self._item)
        if label == pages.BUY.lower():
            price = self._shop.price(self._item)
            self._score = reward(self._goal, product, self._chosen.values(), price, self._nouns)
            return pages.receipt(product, self._chosen, self._score)
        if label in self._details:
            return pages.detail(self.task, product, self._details[label])
        if label == pages.PREV.lower():
            is_on_details = ("button", pages.BUY) not in self._page
            return self._open(self._item) if is_on_details else self._results(self._page_number)
        # The label is an option. If several groups have it, the original takes the last.
        groups = [name for name, values in product.options.items() if label in values]
        self._chosen[groups[-1]] = label
        return self._open(self._item)

    def _click_in_results(self, label: str) -> pages.Page:
        if label == pages.NEXT.lower():
            return self._results(self._page_number + 1)
        if label == pages.PREV.lower():
            return self._results(self._page_number - 1)
        shown = {self._shop.product(number).asin.lower(): number for number in self._shown()}
        return self._open(shown[label])

    def _shown(self) -> list[int]:
        return self._hits[(self._page_number - 1) * PAGE_SIZE : self._page_number * PAGE_SIZE]

    def _results(self, page_number: int) -> pages.Page:
        self._page_number, self._item, self._chosen = page_number, None, {}
        products = [self._shop.product(number) for number in self._shown()]
        return pages.results(self.task, page_number, len(self._hits), products, self._visited)

    def _open(self, number: int) -> pages.Page:
        self._item, product = number, self._shop.product(number)
        self._visited.add(product.asin)
        details = list(self._details.values())
        return pages.item(self.task, product, self._query, self._chosen, details)
