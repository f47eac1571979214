"""`vrl run` runs or resumes a study."""
