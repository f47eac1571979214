"""`vrl report` compares the conditions of a run, or of a table of outcomes."""
