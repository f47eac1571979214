"""`vrl plan` says what a study would do and cost."""
