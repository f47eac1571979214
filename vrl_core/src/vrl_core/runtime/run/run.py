"""`vrl_core.run`: from a study to its stored results."""

import contextlib
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import attrs

from vrl_core.contract.errors import ConfigError
from vrl_core.runtime.play.actor_flaws import require_sound_actors
from vrl_core.runtime.play.leaks import require_no_leaks
from vrl_core.runtime.resume import trust
from vrl_core.runtime.resume.changes import check_comparable
from vrl_core.runtime.resume.redo import Redo, is_under_way, read_redo
from vrl_core.runtime.run.continued import continued
from vrl_core.runtime.run.driver import Driver
from vrl_core.runtime.run.output import forgiving_output
from vrl_core.runtime.run.prepared import Prepared, prepare
from vrl_core.runtime.run.progress import Progress
from vrl_core.runtime.run.session import Session
from vrl_core.runtime.store.records import StudyRecord
from vrl_core.runtime.store.writer import Store
from vrl_core.runtime.study.loading import StudySource, load
from vrl_core.runtime.study.study import Study


@attrs.frozen
class RunResult:
    """How a call of `run` ended. It can be passed wherever the run's folder is wanted."""

    path: Path
    complete: bool
    """Nothing is left to play, of the study or of the pilot that was asked for."""
    stopped: str | None
    """Why the run stopped early."""
    unfinished: dict[str, int]
    """How many arms were left for the next run, by reason."""
    errors: dict[str, int]
    """How many trials met an exception in a plugin, by traceback."""
    excess: str | None = None
    """By how much a cap was passed, if a server billed beyond the limits that it was sent."""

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
    pilot: int | None = None,
    progress: bool = True,
) -> RunResult:
    """Run or resume a study, given as a TOML file or as a mapping of the same shape.

    `redo` names what to run again, as `CONDITION` or `CONDITION:CASE`. `source` is another run, of
    which a new `out` starts as a copy. `ray` is a cluster's address, or "local". `pilot` plays
    only that many pairs of each setting, and compares nothing. Bad input raises `ConfigError`.
    """
    if pilot is not None and not (type(pilot) is int and pilot >= 1):
        raise ConfigError(f"--pilot: {pilot!r} is not a number of pairs. Try --pilot 30.")
    prepared = prepare(study if isinstance(study, Study) else load(study))
    prepared = attrs.evolve(prepared, record=attrs.evolve(prepared.record, pilot=pilot))
    require_sound_actors(prepared.study)
    require_no_leaks(prepared.study)
    folder = Path(out) if out else prepared.study.default_out
    with contextlib.ExitStack() as stack:
        store = stack.enter_context(Store(folder, Path(source) if source else None))
        prepared = continued(prepared, store)
        to_redo = _to_redo([redo] if isinstance(redo, str) else redo, prepared, store)
        check_comparable(store, prepared.record, to_redo.conditions)
        hosts = prepared.environments
        if ray:
            from vrl_core.runtime.run.cluster import on_cluster

            hosts = stack.enter_context(on_cluster(ray, prepared))
        trust.remember(prepared.record)
        session = Session(prepared, store, hosts)
        interrupted = _play(session, to_redo, progress=progress)
        result = RunResult(
            path=folder,
            complete=session.scoreboard.complete,
            stopped=None if session.scoreboard.complete else session.control.reason,
            unfinished=dict(session.scoreboard.unfinished),
            errors=_errors(store, prepared.record),
            excess=session.caps.excess(),
        )
    if interrupted:
        raise RunInterrupted(result)
    if session.control.bad_input:
        raise ConfigError(f"{prepared.study.source}: {session.control.reason}")
    return result


def _to_redo(names: Sequence[str], prepared: Prepared, store: Store) -> Redo:
    """Return what to throw away. That is nothing if the same redo has only to be resumed."""
    case_ids = {case.id for cases in prepared.cases.values() for case in cases}
    redo = read_redo(names, prepared.record, case_ids)
    if names and is_under_way(redo, store, prepared.record, prepared.plans):
        return Redo()
    return redo


def _play(session: Session, redo: Redo, *, progress: bool) -> bool:
    """Play a session until it ends, and tell whether a signal interrupted it."""
    tallies = [caller.ledger.tally for caller in session.callers.values()]
    with (
        forgiving_output(),
        Progress(session.scoreboard, tallies, session.control, shown=progress) as display,
    ):
        driver = Driver(lambda: session.control.stop("interrupted."), display.refresh)
        driver.run(session.run(redo))
    return driver.interrupted


def _errors(store: Store, study: StudyRecord) -> dict[str, int]:
    arms = {arm for environment in study.environments for arm in study.arms(environment)}
    return dict(Counter(error for arm, error in store.errors() if arm in arms))
