"""`vrl upgrade` rewrites an older run in the present format."""
