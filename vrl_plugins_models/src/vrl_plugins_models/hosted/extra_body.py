"""Which fields a config may add to every request, and which of them change the price."""

from collections.abc import Mapping
from typing import Any

from vrl_core import ConfigError

_REFUSED = {
    "would override the output limit that spending caps rely on. Use the option max_tokens.": (
        "max_tokens",
        "max_completion_tokens",
        "max_output_tokens",
        "max_new_tokens",
        "n_predict",
        "num_predict",
    ),
    "would pay for replies that are not used. Remove it.": ("n", "n_cmpl", "best_of"),
    "would change the model under test. Use the option model.": ("model", "models", "fallbacks"),
    "would add input and charges that spending caps cannot foresee. Remove it.": (
        "tools",
        "functions",
        "mcp_servers",
        "web_search_options",
        "previous_response_id",
        "conversation",
    ),
    "is set by vrl. Remove it.": (
        "messages",
        "system",
        "input",
        "instructions",
        "stream",
        "background",
    ),
}
"""The fields that are refused, under the reason that the user is given."""

_AT_MOST_STANDARD_RATES: dict[str, tuple[object, ...]] = {
    "service_tier": ("auto", "default", "standard_only", "flex"),
    "speed": ("standard",),
    "inference_geo": ("global",),
    "plugins": ([],),
}
"""The fields that can raise the price, each with the values that do not."""


def check_fields(extra_body: Mapping[str, Any]) -> None:
    for field in extra_body:
        for reason, fields in _REFUSED.items():
            if field in fields:
                raise ConfigError(f"extra_body: {field!r} {reason}")


def may_raise_the_price(extra_body: Mapping[str, Any]) -> bool:
    return any(
        field in extra_body and extra_body[field] not in values
        for field, values in _AT_MOST_STANDARD_RATES.items()
    )
