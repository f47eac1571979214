"""Benchmarks for vrl."""
