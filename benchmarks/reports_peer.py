"""Curves and paired differences from a table of outcomes, on pandas and statsmodels."""

import sys

import pandas as pd
from statsmodels.stats.descriptivestats import sign_test
from statsmodels.stats.weightstats import DescrStatsW

TRIALS = 6

table = pd.read_csv(sys.argv[1], dtype={"case": str, "family": str})
table["unit"] = table["family"].fillna(table["case"])
table["first"] = table["first_success"].fillna(TRIALS + 1)
for setting, rows in table.groupby(["environment", "model"]):
    first = rows.pivot(index=["unit", "case"], columns="condition", values="first")
    print(setting, pd.DataFrame({t: (first <= t).mean() for t in range(1, TRIALS + 1)}))
    solved = (first <= TRIALS).groupby("unit").mean()
    for condition in solved.columns.drop("retry"):
        gain = solved[condition] - solved["retry"]
        print(condition, gain.mean(), DescrStatsW(gain).tconfint_mean(), sign_test(gain)[1])
