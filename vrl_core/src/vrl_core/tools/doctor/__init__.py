"""`vrl doctor` checks that the parts of a study work."""
