"""The exceptions with which vrl ends a plugin's work.

All but `NotEmbedded` derive from `BaseException`, so `except Exception` does not catch them.
"""

import asyncio
import traceback
from collections.abc import Iterator

from vrl_core.contract.errors import ConfigError, Halt, Outage

REPORTED = (ConfigError, Halt, Outage)
"""A plugin raises these on purpose. They mean the same from any plugin. The gravest is first."""


class TrialOver(BaseException):
    """Ends a plugin that goes on past its budget, the episode's end, or its own turn."""


class Overdue(BaseException):
    """Breaks into code that has held up the event loop past its deadline."""


class NotEmbedded(ValueError):
    """The embedder refuses these very texts. That is the plugin's own error."""


class Interrupted(BaseException):
    """The work cannot go on for now, and scores nothing."""


class Stopped(Interrupted):
    """The study as a whole is stopping."""


class SetAside(Interrupted):
    """A failure is not scored until it is known that not every case fails in the same way."""


class Diverged(Interrupted):
    """A plugin does not do what the run recorded of it."""


class PluginFault(Interrupted):
    """A plugin met a fault that is no outcome. Its `cause` decides whether the work is retried."""

    def __init__(self, cause: Exception) -> None:
        if isinstance(cause, REPORTED):
            super().__init__(str(cause))
        else:
            super().__init__("".join(traceback.format_exception(cause)))
        self.cause = cause
        self.retry_after = cause.retry_after if isinstance(cause, Outage) else None


class EnvironmentFault(PluginFault):
    """Whatever goes wrong in an environment is a fault, and never the method's failure."""


def leaves(error: BaseException) -> Iterator[BaseException]:
    """Yield an exception or, if it is a group such as a `TaskGroup` raises, all those in it."""
    if isinstance(error, BaseExceptionGroup):
        for inner in error.exceptions:
            yield from leaves(inner)
    else:
        yield error


def plugins_error(raised: BaseException) -> Exception:
    """Return the error that an environment or a model is charged with for raising `raised`.

    In an exception group, that is the gravest error. `sys.exit`, or a cancellation that nobody
    asked for, counts as an ordinary error. Exceptions with which vrl ends the work are raised
    again.
    """
    errors = list(leaves(raised))
    for error in errors:
        if isinstance(error, Interrupted | KeyboardInterrupt | GeneratorExit):
            raise error
    task = asyncio.current_task()
    if isinstance(raised, asyncio.CancelledError) and task and task.cancelling():
        raise raised
    for kind in (*REPORTED, TimeoutError, ConnectionError):
        for error in errors:
            if isinstance(error, kind):
                return error
    if isinstance(raised, Exception):
        return raised
    ordinary = RuntimeError(f"the plugin raised {type(raised).__name__}")
    ordinary.__cause__ = raised
    return ordinary
