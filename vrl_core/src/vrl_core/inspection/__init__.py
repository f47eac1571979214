"""Looks at a study or a run without changing it: plan, doctor, verify, export and show."""
