"""`vrl new` starts a plugin from a template."""
