"""`--redo` throws no paid call away by accident, and buys no verdict."""

from tests.reports import lottery
from tests.reports.studies import versus
from tests.studies import calls, run
from vrl_core import report


def study(shift=1.0, **keys):
    return lottery.study({"method": shift, "other": 0.0}, trials=2, count=20, **keys)


def thrown_away(out):
    return sum(call["redone"] for call in calls(out))


def spent(out):
    return report(out)["ledger"]["total"]["cost_usd"]


def cap_that_cuts_a_redo_short(out):
    return {"cost_usd": spent(out) + 2.5}


def test_the_same_command_resumes_a_redo_that_was_cut_short(tmp_path):
    run(study(), tmp_path)
    of_the_first_run = sum(call["condition"] == "method" for call in calls(tmp_path))
    for _ in range(2):
        before = spent(tmp_path)
        capped = study(2.0, limits=cap_that_cuts_a_redo_short(tmp_path))
        assert not run(capped, tmp_path, redo="method").complete
        assert spent(tmp_path) > before
    assert run(study(2.0), tmp_path, redo="method").complete
    assert thrown_away(tmp_path) == of_the_first_run

    assert run(study(2.0), tmp_path, redo="method").complete
    assert thrown_away(tmp_path) == 2 * of_the_first_run


def test_a_redo_that_was_cut_short_starts_again_after_a_further_change(tmp_path):
    run(study(), tmp_path)
    capped = study(2.0, limits=cap_that_cuts_a_redo_short(tmp_path))
    assert not run(capped, tmp_path, redo="method").complete
    so_far = sum(call["condition"] == "method" for call in calls(tmp_path))
    assert run(study(3.0), tmp_path, redo="method").complete
    assert thrown_away(tmp_path) == so_far


def test_each_redo_after_results_counts_as_one_more_comparison(tmp_path):
    counts = []
    for redo in [(), "method", "method:3", "retry"]:
        run(study(), tmp_path, redo=redo)
        counts.append(versus(report(tmp_path))["adjusted_for"])
    assert counts == [2, 3, 4, 6]


def test_a_redo_that_follows_only_a_pilot_is_free(tmp_path):
    run(study(), tmp_path, pilot=5)
    run(study(2.0), tmp_path, redo="method")
    assert versus(report(tmp_path))["adjusted_for"] == 2


def redo_warnings(out):
    return [each for each in report(out)["answer"]["warnings"] if "was redone" in each]


def test_a_redo_is_a_warning_only_after_results_were_shown(tmp_path):
    run(study(), tmp_path, pilot=5)
    run(study(2.0), tmp_path, redo="method")
    assert not redo_warnings(tmp_path)
    assert "method was redone 1 time before any results were shown." in report(tmp_path)["notes"]
    run(study(3.0), tmp_path, redo="method")
    assert redo_warnings(tmp_path) == ["method was redone 2 times; this is its last run."]


def test_redoing_every_condition_does_not_hide_that_results_were_shown(tmp_path):
    run(study(), tmp_path)
    run(study(), tmp_path, redo=["retry", "method", "other"])
    assert len(redo_warnings(tmp_path)) == 3
    assert versus(report(tmp_path))["adjusted_for"] == 6
