"""Paired statistics on plain arrays. It knows nothing of runs, tables or reports.

A verdict is reached in this order:

- `prefix` says which pairs of an unfinished study may be analysed;
- `units` averages each pair's difference from the baseline into cases or families;
- `claims` counts the comparisons that share the error rate, and `looks` shares it among the times
  at which the results were seen;
- `intervals` makes the confidence interval at the level that is left, and reads the verdict from
  it. `streams` widens it where cases share a memory.

`stopping` applies these at planned looks during a run. `power` and `cost` serve `vrl plan`.
"""
