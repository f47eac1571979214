"""`vrl check` tests a plugin against its contract."""
