"""`vrl verify` replays a run with no model, and audits it against the rules."""
