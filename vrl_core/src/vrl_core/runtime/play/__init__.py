"""Plays the conditions on one pair: live, or served from the store."""
