import csv
import itertools

import pytest

import vrl_core
from tests.reports import showcase, studies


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


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """The report on a run whose labels are all markup of one kind or another."""
    labels = [studies.SCRIPT, studies.MARKUP, studies.TEX, studies.FORMULA]
    swept = {"update": {"plugin": studies.Hint, "word": {"sweep": ["SECRET", studies.SCRIPT]}}}
    run = studies.run(
        tmp_path_factory.mktemp("run"),
        {label: {"update": studies.Hint} for label in labels} | {"s": swept},
        environments={f"</svg>{studies.SCRIPT}": {"plugin": studies.Locks}},
        models={"$m$": studies.model()},
    )
    return vrl_core.report(run)


@pytest.fixture(scope="session")
def large(tmp_path_factory):
    """The report on three settings and eight conditions."""
    out = tmp_path_factory.mktemp("large")
    return vrl_core.report(vrl_core.run(showcase.study(), out, progress=False))
