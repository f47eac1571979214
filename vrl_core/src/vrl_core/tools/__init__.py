"""The commands that come with the core, one folder each. `commands.py` registers them."""
