"""A run on disk: one SQLite file. `schema.sql` is its format."""
