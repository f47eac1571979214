"""`vrl export` prints what a run holds."""
