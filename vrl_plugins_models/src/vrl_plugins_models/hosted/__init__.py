"""The parts of the `openai` and `anthropic` backends: addresses, wire formats, errors and usage."""
