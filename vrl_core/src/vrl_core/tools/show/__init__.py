"""`vrl show` prints what happened on one case."""
