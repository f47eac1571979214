"""`vrl plugins` lists plugins and their options."""
