"""A study file as checked records, and the manifest of pairs that it plans."""
