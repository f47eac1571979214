"""Runs a study: the protocol, joined to the store, the models and the environments."""
