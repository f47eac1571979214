"""Model backends for vrl."""
