"""`vrl data` downloads benchmark data."""
