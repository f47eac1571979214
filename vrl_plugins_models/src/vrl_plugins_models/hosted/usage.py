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
    read, completion = count(usage, input_name), count(usage, output_name)
    if read is None or completion is None:
        return None
    # Gemini and xAI count thinking in the total alone.
    written = max(completion, (count(usage, "total_tokens") or 0) - read)
    cached = count(usage, f"{input_name}_details", "cached_tokens")
    cached = cached or count(usage, "prompt_cache_hit_tokens") or 0
    stored = count(usage, f"{input_name}_details", "cache_write_tokens") or 0
    if cached + stored > read:  # This is a proxy that counts as Anthropic does.
        written = completion
        read += cached + stored
    if not read:  # No prompt is empty, so this is a placeholder.
        return None
    thought = count(usage, f"{output_name}_details", "reasoning_tokens") or 0
    return Usage(read, max(written, thought), cached, stored, thought, _charge(usage))


def embedding_usage(usage: Any) -> Usage | None:
    read = count(usage, "prompt_tokens") or count(usage, "total_tokens")
    return Usage(read, 0, cost_usd=_charge(usage)) if read else None


def anthropic_usage(usage: Any) -> Usage | None:
    fresh, written = count(usage, "input_tokens"), count(usage, "output_tokens")
    cached = count(usage, "cache_read_input_tokens") or 0
    stored = count(usage, "cache_creation_input_tokens") or 0
    if fresh is None or written is None or not fresh + cached + stored:
        return None
    thought = count(usage, "output_tokens_details", "thinking_tokens") or 0
    return Usage(fresh + cached + stored, written, cached, stored, thought)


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
