"""Reads a study file into typed records."""
