"""The README's result: vrl's verdict on the outcomes in Reflexion's published logs.

The logs are those of github.com/noahshinn/reflexion at 218cf0e (MIT). VRL_REFERENCE_DATA holds them
as one table of outcomes for each benchmark. All are cut at four trials, the most that all three
have. `--draw` writes the README's picture again.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import pandas as pd

import vrl_core

BENCHMARKS = ["ALFWorld", "HotPotQA", "WebShop"]
PICTURE = Path(__file__).parent.parent / "docs/reflexion.png"


def published_report(reference_data):
    tables = []
    for name in BENCHMARKS:
        table = pd.read_csv(Path(reference_data, "outcomes", f"reflexion-{name.lower()}.csv"))
        tables.append(table.assign(environment=name))
    return vrl_core.report(pd.concat(tables), trials=4)


def main():
    if not (reference_data := os.environ.get("VRL_REFERENCE_DATA")):
        sys.exit("VRL_REFERENCE_DATA does not name a folder of reference data.")
    report = published_report(reference_data)
    print(report.render())
    if "--draw" in sys.argv:
        with tempfile.TemporaryDirectory() as folder:
            report.save_figures(folder)
            shutil.copy(Path(folder, "forest.png"), PICTURE)


if __name__ == "__main__":
    main()
