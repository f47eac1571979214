"""The most that a call can be billed for. It learns from a server that bills beyond that."""

import time

from vrl_core.contract.calls import Request, Usage
from vrl_core.contract.specs import Model
from vrl_core.runtime.calls import tokens
from vrl_core.runtime.calls.prices import Tariff

MARGIN = 2
"""After an overrun, reservations allow for this many times the largest one seen."""
PRICE_LEEWAY = 2
"""A router's providers may charge this many times the table's price, which is a cheap one's."""


class Reservations:
    def __init__(self, model: Model, tariff: Tariff | None) -> None:
        self._model, self._tariff = model, tariff
        self._extra_input = 0
        self._least_output = 0
        self._price_factor = 1.0
        self._highest_rates = (0.0, 0.0)

    def bound_price(self) -> None:
        """Have a backend whose price varies from call to call keep to one, and reserve at that."""
        if self._tariff is None:
            return
        many, now = 2**20, time.time()
        reading = self._tariff.most(many, 0, now)
        writing = self._tariff.most(many, many, now) - reading
        scale = 1e6 / many * (1 if self._tariff.overridden else PRICE_LEEWAY)
        offer = (round(reading * scale, 6), round(writing * scale, 6))
        self._highest_rates = self._model.bound_price(offer) or self._highest_rates

    def bound(self, request: Request, when: float) -> Usage:
        read = tokens.most_input(request) + self._extra_input
        written = 0 if request.embed else max(self._model.output_limit(request), self._least_output)
        if self._tariff is None:
            return Usage(read, written)
        usd = self._tariff.most(read, written, when) * self._price_factor
        input_rate, output_rate = self._highest_rates
        usd = max(usd, (read * input_rate + written * output_rate) / 1e6)
        return Usage(read, written, cost_usd=usd)

    def learn(self, bound: Usage, used: Usage) -> None:
        """Take in a call's usage, in case it was more than had been reserved.

        Some servers do not hold thinking to the output limit, and some add a prompt of their own.
        """
        more_input = used.input_tokens - bound.input_tokens
        more_output = used.output_tokens - bound.output_tokens
        if more_input > 0:
            self._extra_input = max(self._extra_input, MARGIN * used.input_tokens)
        if more_output > 0 or self._least_output:
            self._least_output = max(self._least_output, MARGIN * used.output_tokens)
        if more_input <= 0 and more_output <= 0 and bound.cost_usd and used.cost_usd:
            dearer = used.cost_usd / bound.cost_usd
            if dearer > 1:
                self._price_factor = max(self._price_factor, MARGIN * dearer)
