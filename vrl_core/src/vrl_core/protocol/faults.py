"""The exceptions that end a piece of work without scoring it."""


class Interrupted(BaseException):
    """The work cannot go on for now, and scores nothing. `except Exception` does not catch it."""
