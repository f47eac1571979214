"""`vrl view`: a server on loopback, and in `page/` the plain JavaScript that it serves."""
