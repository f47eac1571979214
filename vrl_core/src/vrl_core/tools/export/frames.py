"""A run's outcomes as a pandas DataFrame."""

import os
from typing import TYPE_CHECKING

from vrl_core.runtime.store.reader import Run
from vrl_core.tools.export.outcomes import outcome_rows
from vrl_core.tools.report.analysis import usage

if TYPE_CHECKING:
    from pandas import DataFrame

SHORT_DESIGN_CHARS = 8000


def outcomes(run: str | os.PathLike[str]) -> "DataFrame":
    """Return one row for each pair and condition, as `vrl export --outcomes` prints them.

    `vrl_core.report` takes the DataFrame back, and gives the run's own report.
    """
    import pandas

    with Run(run) as opened:
        frame = pandas.DataFrame(outcome_rows(opened))
    # With the design in every row, any selection of rows can still be reported on. A long one is
    # not repeated, since `to_csv` would write it out each time.
    if len(frame["design"][0]) <= SHORT_DESIGN_CHARS:
        frame["design"] = pandas.Categorical.from_codes([0] * len(frame), frame["design"][:1])
    numbers = [name for name in frame.columns if usage.is_total(name)]
    return frame.astype(dict.fromkeys([*numbers, "first_success"], float))
