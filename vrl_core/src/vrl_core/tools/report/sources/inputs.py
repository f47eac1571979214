"""Opens what the user names: runs, files of outcomes, and DataFrames."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from vrl_core.contract.errors import ConfigError
from vrl_core.runtime.store.reader import Run
from vrl_core.tables.reading import read_table
from vrl_core.tables.table import Table, lacking, no_such_column
from vrl_core.tools.report.analysis.tables import REQUIRED, OutcomeRows
from vrl_core.tools.report.sources.exported import is_exported, read_exported
from vrl_core.tools.report.sources.foreign import foreign_source
from vrl_core.tools.report.sources.source import Source
from vrl_core.tools.report.sources.stored import read_run, read_to_travel

if TYPE_CHECKING:
    from pandas import DataFrame

Input: TypeAlias = "str | os.PathLike[str] | DataFrame"


def opened(given: object) -> list[Path | Table]:
    """Return the path of each run and the content of each table. One named twice comes once."""
    items = list(given) if isinstance(given, list | tuple) else [given]
    if not items:
        raise ConfigError("there is nothing to report on. Name a run or a table of outcomes.")
    found: dict[object, Path | Table] = {}
    for number, item in enumerate(items, 1):
        if isinstance(item, str | os.PathLike):
            path = Path(item)
            if path.resolve() not in found:
                found[path.resolve()] = _run_or_table(path)
        elif "pandas" in sys.modules and isinstance(item, sys.modules["pandas"].DataFrame):
            name = "DataFrame" if len(items) == 1 else f"DataFrame {number}"
            found.setdefault(id(item), _table_of(item, Path(name)))
        else:
            raise ConfigError(
                f"a report cannot be made from a {type(item).__name__}. Give the path of a run or "
                "of a table, a pandas DataFrame, or a list of those."
            )
    return list(found.values())


def one_source(inputs: Sequence[Path | Table]) -> Source:
    """Join runs and tables, of which at least one is a run or was exported from one."""
    tables = [each for each in inputs if isinstance(each, Table)]
    exported, added = read_exported([table for table in tables if is_exported(table)])
    sources = []
    for each in inputs:
        if isinstance(each, Table):
            sources += [source for table, source in exported if table is each]
            continue
        with Run(each) as run:
            read = read_run if len(inputs) == 1 else read_to_travel
            sources.append(read(run, str(each)))
    if not sources:
        raise ConfigError(f"{tables[0].path} has no row that names a run. Export the run again.")
    foreign = [*(table for table in tables if not is_exported(table)), *added]
    sources += [foreign_source(OutcomeRows(table), sources) for table in foreign]
    if len(sources) == 1:
        return sources[0]
    # Joining takes in the checks of a resume, which are slow to import.
    from vrl_core.tools.report.sources.joining import join

    return join(sources)


def _run_or_table(path: Path) -> Path | Table:
    if not path.exists():
        raise ConfigError(f"{path} does not exist. Name a run's folder or a table of outcomes.")
    if path.is_dir() or path.suffix == ".sqlite":
        return path
    if path.suffix == ".toml":
        raise ConfigError(f"{path} is a study. Name the folder that `vrl run` made from it.")
    return read_table(path, REQUIRED)


def _table_of(frame: "DataFrame", name: Path) -> Table:
    """A level of the index counts as a column if it has a name that no column has."""
    names = list(map(str, frame.columns))
    columns = [frame.iloc[:, number] for number in range(len(names))]
    for number, level in enumerate(frame.index.names):
        if level is not None and lacking([str(level)], names):
            names.append(str(level))
            columns.append(frame.index.get_level_values(number))
    if missing := lacking(REQUIRED, names):
        error = no_such_column(name, missing, names)
        raise ConfigError(f"{error} If the index holds it, name the index with `rename_axis`.")
    cells = [list(map(_cell, column.tolist(), column.isna().tolist())) for column in columns]
    return Table(name, "", names, list(zip(*cells, strict=True)), range(1, len(frame) + 1))


def _cell(value: object, missing: bool) -> object:
    """One missing value turns a column of integers into floats, so they are turned back."""
    if missing:
        return None
    return int(value) if isinstance(value, float) and value.is_integer() else value
