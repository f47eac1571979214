"""Decides whether a stored run may go on under the present config and code."""
