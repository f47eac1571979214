"""The words with which servers say why a reply ended."""

import re

from vrl_core import StopReason

_WORDS: dict[StopReason, str] = {
    "end": "stop end_turn stop_sequence eos eos_token completed tool_calls tool_use function_call",
    "length": "length max_tokens max_output_tokens model_length",
    "overflow": "model_context_window_exceeded",
    "refusal": "refusal content_filter sensitive safety recitation prohibited_content blocklist",
}
_STOP_REASONS = {word: reason for reason, words in _WORDS.items() for word in words.split()}


def stop_reason_of(finish: object) -> StopReason | None:
    """Return what a finish reason means, or None if it is not known. Gemini adds ": DETAIL"."""
    if not isinstance(finish, str):
        return None
    return _STOP_REASONS.get(re.split(r"[:\s]", finish.strip().lower())[0])
