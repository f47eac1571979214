"""Works out the most that a call can be billed for, and learns from a server that bills more."""

import time

from vrl_core.contract.calls import Request, Usage
from vrl_core.contract.specs import Model
from vrl_core.runtime.calls import tokens
from vrl_core.runtime.calls.prices import Tariff

MARGIN = 2
"""After an overrun, reservations allow for this many times the largest one seen."""
ROUNDING_USD = 1e-9
PRICE_LEEWAY = 2
"""The table lists a router's cheap provider. Others may charge this many times as much."""


class Reservations:
    def __init__(self, model: Model, tariff: Tariff | None) -> None:
        self._model, self._tariff = model, tariff
        self._extra_input = 0
        self._least_output = 0
        self._price_factor = 1.0
        self._highest_rates = (0.0, 0.0)

    def bound_price(self) -> None:
        """Ask a backend whose price varies to keep within a bound, and reserve at that bound."""
        if self._tariff is None:
            return
        many, now = 2**20, time.time()  # So many tokens reach the highest tier of any price.
        input_usd = self._tariff.most(many, 0, now)
        output_usd = self._tariff.most(many, many, now) - input_usd
        leeway = 1 if self._tariff.overridden else PRICE_LEEWAY
        scale = 1e6 / many * leeway
        offer = (round(input_usd * scale, 6), round(output_usd * scale, 6))
        self._highest_rates = self._model.bound_price(offer) or self._highest_rates

    def bound(self, request: Request, when: float) -> Usage:
        """Return the most that a request can use and cost, if it is sent at the time `when`."""
        read = tokens.most_input(request) + self._extra_input
        written = 0 if request.embed else max(self._model.output_limit(request), self._least_output)
        if self._tariff is None:
            return Usage(read, written)
        usd = self._tariff.most(read, written, when) * self._price_factor
        input_rate, output_rate = self._highest_rates
        usd = max(usd, (read * input_rate + written * output_rate) / 1e6)
        return Usage(read, written, cost_usd=usd)

    def learn(self, bound: Usage, used: Usage) -> None:
        """Raise later reservations if a call has used more than was reserved for it.

        Some servers do not hold thinking to the output limit, some add a prompt of their own, and
        some charge more than the listed price.
        """
        if used.input_tokens > bound.input_tokens:
            self._extra_input = max(self._extra_input, MARGIN * used.input_tokens)
        if used.output_tokens > bound.output_tokens or self._least_output:
            self._least_output = max(self._least_output, MARGIN * used.output_tokens)
        if self._tariff and used.cost_usd and used.cost_usd > (bound.cost_usd or 0):
            listed = self._tariff.most(
                max(bound.input_tokens, used.input_tokens),
                max(bound.output_tokens, used.output_tokens),
                time.time(),
            )
            if 0 < listed < used.cost_usd - ROUNDING_USD:
                self._price_factor = max(self._price_factor, MARGIN * used.cost_usd / listed)
