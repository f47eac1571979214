"""Dollars for tokens: from the config's `price`, or else from the genai-prices table."""

import datetime
import functools
import math
import time
from collections.abc import Callable

from vrl_core.contract.calls import Usage
from vrl_core.contract.specs import Model
from vrl_core.runtime.study.keys import Price

Cost = Callable[[Usage, float], float]
"""It gives the dollars for a usage at a Unix time, since some rates vary by date and hour."""


class Tariff:
    """What one model's calls cost."""

    def __init__(self, cost: Cost, overridden: bool) -> None:
        self.cost = cost
        self.overridden = overridden
        """The price is not the table's, and it also goes before what a provider reports."""

    def most(self, input_tokens: int, output_tokens: int, when: float) -> float:
        """Return the most that so many tokens can cost, however much of the prompt is cached."""
        # Every call asks this. Rounding lets similar calls share one answer.
        rounded_up = math.ceil(input_tokens / 256) * 256
        return _most(self.cost, rounded_up, output_tokens, when // 60 * 60)


@functools.lru_cache(4096)
def _most(cost: Cost, input_tokens: int, output_tokens: int, when: float) -> float:
    uncached = Usage(input_tokens, output_tokens)
    written_to_cache = Usage(input_tokens, output_tokens, cache_write_tokens=input_tokens)
    return max(cost(uncached, when), cost(written_to_cache, when))


def tariff_of(model: Model, price: Price | None) -> Tariff | None:
    """Return a model's tariff, or None if its price is unknown. `price` is the config's."""
    if price or model.free:
        return Tariff(functools.partial(_cost_at, price or Price(0, 0)), overridden=True)
    if not model.priced_as:
        return None
    import genai_prices

    provider, name = model.priced_as
    try:
        entry = genai_prices.calc_price(genai_prices.Usage(), name, provider_id=provider)
    except LookupError:
        return None

    def cost(usage: Usage, when: float) -> float:
        cached = min(usage.cached_tokens, usage.input_tokens)
        tokens = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=cached,
            cache_write_tokens=min(usage.cache_write_tokens, usage.input_tokens - cached),
        )
        moment = datetime.datetime.fromtimestamp(when, datetime.UTC)
        price = entry.model.calc_price(tokens, entry.provider, genai_request_timestamp=moment)
        return float(price.total_price)

    if not cost(Usage(1000, 1000), time.time()):
        return None  # An entry with no token prices at all is unknown, not free.
    return Tariff(cost, overridden=False)


def _cost_at(price: Price, usage: Usage, when: float) -> float:
    read_rate = price.input if price.cached is None else price.cached
    write_rate = price.input if price.cache_write is None else price.cache_write
    uncached = max(0, usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens)
    return (
        uncached * price.input
        + usage.cached_tokens * read_rate
        + usage.cache_write_tokens * write_rate
        + usage.output_tokens * price.output
    ) / 1e6
