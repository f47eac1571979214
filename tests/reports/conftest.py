import csv
import itertools

import pytest

import vrl_core


@pytest.fixture
def write(tmp_path):
    """Writes a table in which each condition has a list of first successes, with None for never.

    A case that a condition did not finish is `...`. Other columns are lists too, one cell a case.
    """
    numbers = itertools.count()

    def write(conditions, **columns):
        columns = {"case": range(len(next(iter(conditions.values())))), **columns}
        path = tmp_path / f"outcomes-{next(numbers)}.csv"
        with path.open("w", newline="", encoding="utf-8") as file:
            table = csv.writer(file)
            table.writerow(["condition", "first_success", *columns])
            for label, firsts in conditions.items():
                rows = zip(firsts, *columns.values(), strict=True)
                table.writerows([label, *row] for row in rows if row[0] is not ...)
        return path

    return write


@pytest.fixture
def analyse(write):
    def analyse(conditions, trials=6, interval=None, baseline=None, unit=None, **columns):
        path = write(conditions, **columns)
        return vrl_core.report(path, trials=trials, interval=interval, baseline=baseline, unit=unit)

    return analyse
