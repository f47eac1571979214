"""The OpenAI-compatible server behind `trial.endpoint` and `ctx.endpoint`."""
