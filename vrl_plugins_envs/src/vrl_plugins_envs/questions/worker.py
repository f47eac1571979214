"""The program of a scoring process. It reads pickled jobs, and answers each with a line of JSON."""

import faulthandler
import inspect
import json
import os
import pickle
import runpy
import signal
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from vrl_core import ConfigError, Halt, suggest
from vrl_plugins_envs.workers.blame import is_about_input

Scorer = Callable[[str, Any, dict[str, Any]], object]


def main(scorer: str, most_seconds: float) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the study, which then closes us.
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8", buffering=1)
    os.dup2(2, 1)  # What a scorer prints must not be taken for a reply.
    try:
        score, files = _load(scorer)
    except ConfigError as error:
        print(json.dumps({"refused": str(error)}), file=replies)
        return
    print(json.dumps({"files": files}), file=replies)
    while True:
        try:
            job = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        # This ends the process even in the middle of a long sum, should the study have been killed.
        faulthandler.dump_traceback_later(most_seconds, exit=True)
        print(json.dumps(_reply_to(score, *job)), file=replies)
        faulthandler.cancel_dump_traceback_later()


def _load(scorer: str) -> tuple[Scorer, list[str]]:
    """Return the scoring function, and the user's files that its code is in."""
    if scorer == "math":
        from vrl_plugins_envs.questions import maths

        maths.forbid_evaluation()
        return _maths_scorer(maths.same_maths), []
    file, _, name = scorer.rpartition(":")
    folder, known = Path(file).parent, set(sys.modules)
    sys.path.append(str(folder))
    try:
        defined = runpy.run_path(file)
    except (Exception, SystemExit) as error:
        raise ConfigError(f"{file} failed to load: {type(error).__name__}: {error}") from None
    functions = {key: value for key, value in defined.items() if callable(value)}
    if name not in functions:
        raise ConfigError(f"{file} has no function {name!r}. {suggest(name, functions)}")
    return _with_row(functions[name]), [file, *_imported_from(folder, known)]


def _maths_scorer(same_maths: Callable[[str, str], bool]) -> Scorer:
    """Return a scorer that blames the answer for any exception, since it would recur on a retry."""

    def score(answer: str, expected: Any, row: dict[str, Any]) -> bool:
        try:
            return same_maths(answer, expected)
        except Exception as error:
            raise ValueError(f"SymPy failed: {error!r}") from error

    return score


def _with_row(function: Callable[..., object]) -> Scorer:
    if "row" in inspect.signature(function).parameters:
        return lambda answer, expected, row: function(answer, expected, row=row)
    return lambda answer, expected, row: function(answer, expected)


def _imported_from(folder: Path, known: set[str]) -> list[str]:
    """List the files of the new modules that were found beside the scorer."""
    files = []
    for name in sorted(sys.modules.keys() - known):
        file = getattr(sys.modules[name], "__file__", None)
        home = folder / name.partition(".")[0]
        if file and (Path(file).is_relative_to(home) or Path(file) == home.with_suffix(".py")):
            files.append(file)
    return files


def _reply_to(score: Scorer, answer: str, expected: Any, row: dict[str, Any]) -> dict[str, Any]:
    """Score one answer, and return the reply: "right", "unscored", "outage" or "refused"."""
    try:
        verdict = score(answer, expected, row)
    except Halt as error:
        return {"refused": str(error)}
    except Exception as error:
        kind = "unscored" if is_about_input(error) else "outage"
        return {kind: traceback.format_exc(limit=-3)}
    # None is what `if ...: return True` leaves. An array cannot be compared with a truth value.
    if verdict is None or (not hasattr(verdict, "__len__") and verdict in (True, False)):
        return {"right": bool(verdict)}
    if inspect.iscoroutine(verdict):
        verdict.close()
    return {"refused": f"it has to be a plain function that returns True or False: {verdict!r:.80}"}


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
