"""`vrl_core.run`. The event loop gets a thread of its own, so that it also works in a notebook,
and so that Ctrl-C finds the caller's thread idle."""

import asyncio
import concurrent.futures
import contextlib
import os
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import attrs

from vrl_core.contract.errors import ConfigError
from vrl_core.protocol.threads import PluginThread
from vrl_core.runtime.resume import changes
from vrl_core.runtime.resume.replay import remember
from vrl_core.runtime.run.progress import Progress
from vrl_core.runtime.run.session import Session
from vrl_core.runtime.store.writer import Store
from vrl_core.runtime.study.loading import StudySource, load
from vrl_core.runtime.study.prepared import Prepared
from vrl_core.runtime.study.study import Study

INTERRUPTED = "interrupted."
GRACE_SECONDS = 10
"""After Ctrl-C, how long calls in flight are waited for, since they are paid for anyway."""


@attrs.frozen
class RunResult:
    """It stands for its folder wherever a path is wanted."""

    path: Path
    complete: bool
    """Every condition has finished every case."""
    stopped: str | None
    """Why the run stopped early."""
    unfinished: dict[str, int]
    """How many arms were left for the next run, by reason."""
    errors: dict[str, int]
    """How many trials met an exception in a plugin, by traceback."""

    def __fspath__(self) -> str:
        return str(self.path)


class RunInterrupted(KeyboardInterrupt):
    """Ctrl-C, raised again once all that had been paid for is stored."""

    def __init__(self, result: RunResult) -> None:
        self.result = result


def run(
    study: StudySource | Study,
    out: str | os.PathLike[str] | None = None,
    *,
    redo: str | Sequence[str] = (),
    source: str | os.PathLike[str] | None = None,
    ray: str | None = None,
    progress: bool = True,
) -> RunResult:
    """Run or resume a study, given as a TOML file or as a mapping of the same shape.

    `redo` names conditions to run again. `source` is another run, of which a new `out` starts as
    a copy. `ray` is a cluster's address, or "local". Bad input raises `ConfigError`.
    """
    prepared = Prepared(study if isinstance(study, Study) else load(study))
    labels = changes.conditions_to_redo(prepared.record, [redo] if isinstance(redo, str) else redo)
    folder = Path(out) if out else prepared.study.default_out
    with contextlib.ExitStack() as stack:
        environments = prepared.environments
        store = stack.enter_context(Store(folder, Path(source) if source else None))
        changes.check_comparable(store, prepared.record, labels)
        if ray:
            from vrl_core.runtime.run.cluster import on_cluster

            environments = stack.enter_context(on_cluster(ray, prepared))
        remember(prepared.record)
        session = Session(prepared, store, environments)
        interrupted = _drive(session, labels, progress)
        result = _result(session, folder)
    if interrupted:
        raise RunInterrupted(result)
    if session.control.bad_input:
        raise ConfigError(f"{prepared.study.source}: {result.stopped}")
    return result


def _drive(session: Session, redo: Sequence[str], shown: bool) -> bool:
    """Run the session to its end, and tell whether Ctrl-C brought that about."""
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    loop = runner.get_loop()
    task = loop.create_task(session.run(redo))
    deadline: float | None = None

    async def wait() -> None:
        await asyncio.wait([task])

    def serve() -> None:
        with runner:
            runner.run(wait())

    def tell(action: Callable[..., object], *arguments: object) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has just closed
            loop.call_soon_threadsafe(action, *arguments)

    with PluginThread() as lane, Progress(session, shown) as progress:
        served = lane.submit(serve)
        while not served.done():
            try:
                concurrent.futures.wait([served], timeout=0.25)
                progress.refresh()
                if deadline and time.monotonic() > deadline:
                    deadline = time.monotonic() + GRACE_SECONDS
                    tell(task.cancel)
            except KeyboardInterrupt:
                deadline = time.monotonic() + (0 if deadline else GRACE_SECONDS)
                tell(session.control.stop, INTERRUPTED)
    served.result()
    if not task.cancelled():
        task.result()
    return deadline is not None


def _result(session: Session, folder: Path) -> RunResult:
    study, control = session.prepared.record, session.control
    arms = {
        arm for label, each in study.conditions.items() for arm in (label, *each.first.values())
    }
    errors = Counter(error for arm, error in session.store.errors() if arm in arms)
    complete = session.pairs_done == len(session.manifest)
    stopped = None if complete else control.reason
    return RunResult(folder, complete, stopped, dict(session.unfinished), dict(errors))
