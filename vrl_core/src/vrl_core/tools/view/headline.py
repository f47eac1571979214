"""The line above the grid, which gives the verdict of the run's report."""

from vrl_core.tools.report.api import Report


def headline(report: Report | None) -> dict[str, str | int] | None:
    """Return the report's first sentence and how many warnings it has. A pilot has no verdict."""
    if report is None or report.results.is_pilot:
        return None
    answer = report["answer"]
    return {"headline": answer["summary"][0], "warnings": len(answer["warnings"])}
