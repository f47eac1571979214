"""Plays a study. It joins the protocol to the store, the models and the environments."""
