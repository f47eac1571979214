"""Token counts and charges, as the three APIs and their copies report them."""

from typing import Any

import attrs

from vrl_core import Served, Usage


def count(usage: Any, *path: str) -> int | None:
    """Return a token count from nested usage objects, any of which may be missing or null."""
    for key in path:
        usage = usage.get(key) if isinstance(usage, dict) else None
    return int(usage) if type(usage) in (int, float) and 0 <= usage < 2**40 else None


def openai_usage(usage: Any, input_name: str, output_name: str) -> Usage | None:
    """Read the usage of Chat Completions or Responses, which differ only in the counts' names."""
    input_tokens, completion = count(usage, input_name), count(usage, output_name)
    if input_tokens is None or completion is None:
        return None
    # Gemini and xAI count thinking in the total alone.
    output_tokens = max(completion, (count(usage, "total_tokens") or 0) - input_tokens)
    cached = count(usage, f"{input_name}_details", "cached_tokens")
    cached = cached or count(usage, "prompt_cache_hit_tokens") or 0
    cache_writes = count(usage, f"{input_name}_details", "cache_write_tokens") or 0
    if cached + cache_writes > input_tokens:  # This is a proxy that counts as Anthropic does.
        output_tokens = completion
        input_tokens += cached + cache_writes
    if not input_tokens:  # No prompt is empty, so this is a placeholder.
        return None
    reasoning = count(usage, f"{output_name}_details", "reasoning_tokens") or 0
    return Usage(
        input_tokens, max(output_tokens, reasoning), cached, cache_writes, reasoning, _charge(usage)
    )


def embedding_usage(usage: Any) -> Usage | None:
    input_tokens = count(usage, "prompt_tokens") or count(usage, "total_tokens")
    return Usage(input_tokens, 0, cost_usd=_charge(usage)) if input_tokens else None


def anthropic_usage(usage: Any) -> Usage | None:
    uncached, output_tokens = count(usage, "input_tokens"), count(usage, "output_tokens")
    cached = count(usage, "cache_read_input_tokens") or 0
    cache_writes = count(usage, "cache_creation_input_tokens") or 0
    if uncached is None or output_tokens is None or not uncached + cached + cache_writes:
        return None
    reasoning = count(usage, "output_tokens_details", "thinking_tokens") or 0
    return Usage(uncached + cached + cache_writes, output_tokens, cached, cache_writes, reasoning)


def _charge(usage: dict[str, Any]) -> float | None:
    if usage.get("is_byok"):  # With the user's own upstream key, OpenRouter's cost is only its fee.
        return None
    cost = usage.get("cost")
    return cost if isinstance(cost, int | float) and 0 <= cost < 2**40 else None


def at_flex_rates(usage: Usage, provider: str, model: str) -> Usage:
    """Return `usage` with its cost in the flex tier, if the price table knows the model."""
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=usage.cache_write_tokens,
    )
    try:
        price = genai_prices.calc_price(
            tokens, model, provider_id=provider, price_context={"service_tier": "flex"}
        )
    except LookupError:
        return usage
    return attrs.evolve(usage, cost_usd=float(price.total_price) or None)


def served_by(answer: dict[str, Any]) -> Served:
    """Return who answered, in the response's own words."""

    def word(field: str) -> str | None:
        value = answer.get(field)
        return value[:200] if value and isinstance(value, str) else None

    return Served(word("model"), word("system_fingerprint"), word("provider"))
