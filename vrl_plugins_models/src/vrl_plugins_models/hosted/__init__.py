"""What the `openai` and `anthropic` backends share: all but their wire formats."""
