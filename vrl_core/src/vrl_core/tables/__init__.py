"""Reads the tables that users bring: CSV as spreadsheets save it, JSON, JSON Lines and parquet."""
