"""Tells an exception that bad input caused from one that a broken service caused.

The first is the model's own doing, and is scored. The second is an outage, and is not. Workers load
this file by its path, so it keeps to Python 3.8 and the standard library.
"""

from __future__ import annotations

_RAISED_ON_BAD_INPUT = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    LookupError,
    MemoryError,
    RecursionError,
    SyntaxError,
    TypeError,
    ValueError,
)


def is_about_input(error: BaseException) -> bool:
    """Return whether this is what code raises on text that it did not expect.

    An exception that arose from an `OSError`, such as a refused connection, never is.
    """
    # Gymnasium may not be installed, so its `InvalidAction` is known by its name.
    is_invalid_action = any(kind.__name__ == "InvalidAction" for kind in type(error).__mro__)
    if not (isinstance(error, _RAISED_ON_BAD_INPUT) or is_invalid_action):
        return False
    return not any(isinstance(each, OSError) for each in _with_causes(error))


def _with_causes(error: BaseException) -> list[BaseException]:
    chain = []
    link: BaseException | None = error
    while link is not None and link not in chain:
        chain.append(link)
        link = link.__cause__ or link.__context__
    return chain
