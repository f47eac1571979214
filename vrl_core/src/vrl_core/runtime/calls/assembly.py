"""Puts together the parts that a study's model calls go through."""

from collections.abc import Mapping

from vrl_core.contract.specs import CALL_SECONDS, Model
from vrl_core.runtime.calls.backend import Backend
from vrl_core.runtime.calls.caller import Caller
from vrl_core.runtime.calls.caps import Caps
from vrl_core.runtime.calls.control import Control
from vrl_core.runtime.calls.ledger import Ledger
from vrl_core.runtime.calls.open_files import connections_allowed
from vrl_core.runtime.calls.prices import Tariff
from vrl_core.runtime.calls.reservations import Reservations
from vrl_core.runtime.calls.throttle import Throttle
from vrl_core.runtime.plugins.slots import Slots
from vrl_core.runtime.store.calls import CallTable
from vrl_core.runtime.study.study import Study

JAMMED = (
    "every call in flight is stuck in a plain `def generate`, which cannot be cancelled. Give the "
    "backend's own client a timeout."
)


def make_callers(
    study: Study,
    models: Mapping[str, Model],
    tariffs: Mapping[str, Tariff | None],
    table: CallTable,
    caps: Caps,
    control: Control,
) -> dict[str, Caller]:
    """Return a caller for each model. They share the caps and the slots for calls in flight."""
    limits = study.keys.limits
    slots = Slots(limits.concurrency, limits.outage_seconds, lambda: control.stop(JAMMED))
    most_at_once = connections_allowed(limits.concurrency, len(models))
    callers = {}
    for label, model in models.items():
        config, tariff = study.models[label], tariffs[label]
        seconds = limits.call_seconds
        if seconds == CALL_SECONDS:  # The config has left it at its default.
            seconds = model.default_call_seconds
        backend = Backend(model, seconds, config.history_chars)
        reservations = Reservations(model, tariff)
        if limits.cost_usd is not None:
            reservations.bound_price()
        ledger = Ledger(label, table, caps, tariff, reservations)
        throttle, accepted = Throttle(most_at_once), config.keys.accept_served
        callers[label] = Caller(backend, ledger, throttle, slots, control, limits, accepted)
    return callers


def count_earlier_sessions(callers: Mapping[str, Caller], table: CallTable, caps: Caps) -> None:
    """Bring the caps, and what is known of each server's billing, up to date with the store."""
    if not caps.active:
        return
    caps.count_earlier(*table.held())
    for label, caller in callers.items():
        caller.throttle.open_slowly(table.answered(label))
        for bound, used in table.overruns(label):
            caller.ledger.reservations.learn(bound, used)
