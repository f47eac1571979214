"""Paired statistics on plain arrays. It knows nothing of runs, tables or reports."""
