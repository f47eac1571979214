"""Finds plugins, gives them their options, and tells when their code has changed."""
