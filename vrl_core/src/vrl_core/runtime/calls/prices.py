"""Dollars for tokens: from the config's `price`, or else from the genai-prices table."""

import datetime
import functools
import math
import time
from collections.abc import Callable

import attrs

from vrl_core.contract.calls import Usage
from vrl_core.contract.specs import Model
from vrl_core.runtime.study.keys import Price

Cost = Callable[[Usage, float], float]
"""Of a usage, at a Unix time: some rates vary by date and hour."""


class Tariff:
    def __init__(self, cost: Cost, overridden: bool) -> None:
        self.cost = cost
        self.overridden = overridden
        self._most = functools.lru_cache(4096)(self._dearest)

    def most(self, input_tokens: int, output_tokens: int, when: float) -> float:
        return self._most(math.ceil(input_tokens / 256) * 256, output_tokens, int(when // 60))

    def _dearest(self, input_tokens: int, output_tokens: int, minute: int) -> float:
        plain = Usage(input_tokens, output_tokens)
        written = attrs.evolve(plain, cache_write_tokens=input_tokens)
        return max(self.cost(usage, minute * 60) for usage in (plain, written))


def tariff_of(model: Model, price: Price | None) -> Tariff | None:
    """None if its price is unknown."""
    if price or model.free:
        return Tariff(functools.partial(_listed, price or Price(0, 0)), overridden=True)
    if not model.priced_as:
        return None
    import genai_prices

    provider, name = model.priced_as
    try:
        entry = genai_prices.calc_price(genai_prices.Usage(), name, provider_id=provider)
    except LookupError:
        return None

    def exact(usage: Usage, when: float) -> float:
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

    if not exact(Usage(1000, 1000), time.time()):
        return None  # an entry with no token prices at all is unknown, not free
    return Tariff(_with_cached_rates(exact), overridden=False)


def _with_cached_rates(exact: Cost) -> Cost:
    """The table's own sum takes as long as all else that the core does for a call. So use plain
    rates wherever they are the same for a somewhat shorter and a somewhat longer prompt."""

    @functools.lru_cache(256)
    def rates(size: int, minute: int) -> Price:
        def per_million(usage: Usage, tokens: int, less: float = 0) -> float:
            return round((exact(usage, minute * 60) - less) / tokens * 1e6, 9)

        return Price(
            input=per_million(Usage(size, 0), size),
            output=per_million(Usage(size, 10**6), 10**6, exact(Usage(size, 0), minute * 60)),
            cached=per_million(Usage(size, 0, cached_tokens=size), size),
            cache_write=per_million(Usage(size, 0, cache_write_tokens=size), size),
        )

    def cost(usage: Usage, when: float) -> float:
        below, minute = 1 << max(0, usage.input_tokens.bit_length() - 1), int(when // 60)
        price = rates(below, minute)
        return (
            _listed(price, usage, when) if price == rates(2 * below, minute) else exact(usage, when)
        )

    return cost


def _listed(price: Price, usage: Usage, when: float) -> float:
    plain = max(0, usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens)
    return (
        plain * price.input
        + usage.cached_tokens * (price.input if price.cached is None else price.cached)
        + usage.cache_write_tokens
        * (price.input if price.cache_write is None else price.cache_write)
        + usage.output_tokens * price.output
    ) / 1e6
