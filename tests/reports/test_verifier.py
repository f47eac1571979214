"""The Actor turns twice and opens, so the verifier judges each trial after steps 1 and 2.

Locks 0 and 4 open. The verifier is right but for what is planted.
"""

import pytest

from tests.reports.studies import entry, lock_of, noted, prompt_of, run
from vrl_core import ConfigError, Reply, Usage, report

PLANTED = {
    (0, 2): "off course",
    (1, 1): "on course",
    (2, 1): "on course",
    (2, 2): "on course",
    (3, 1): "?",
}


def answer(request):
    lock = lock_of(request)
    if len(request.messages) > 1:
        return "Action: turn" if len(request.messages) < 6 else "Action: open"
    step = (
        2 if "Progress check" in prompt_of(request) or prompt_of(request).count("turn\n") > 1 else 1
    )
    said = PLANTED.get((lock, step), "off course" if lock % 4 else "on course")
    return Reply(f"Verdict: {said}", Usage(20, 5))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    checked = {"update": "retry", "actor": {"plugin": "react", "verifier": {"every": 1}}}
    return run(tmp_path_factory.mktemp("run"), {"method": checked}, answer=answer, trials=1).path


def counts(scored):
    kinds = ("true_positives", "false_positives", "false_negatives", "true_negatives")
    return [scored[kind] for kind in kinds]


def test_planted_errors_are_counted_exactly_against_outcomes(folder):
    scored = entry(report(folder))["verifier"]
    assert (scored["checks"], scored["unusable"], counts(scored)) == (16, 1, [8, 1, 3, 3])
    assert counts(scored["by_trial"]) == [5, 1, 1, 1]
    assert (scored["alarms_by_step"], scored["median_first_alarm"]) == ({"1": 3, "2": 6}, 1.5)
    assert (scored["cost"]["calls"], scored["cost"]["tokens"]) == (16, 400)
    assert entry(report(folder), "retry")["verifier"] is None


def test_labels_take_the_place_of_outcomes(folder, tmp_path):
    labels = tmp_path / "labels.csv"
    labels.write_text("Case;Trial;Step;On course\n0;1;2;no\n0;1;1;FALSE\n5;1;1;yes\n5;1;9;yes\n")
    found = report(folder, labels=labels)
    assert (counts(entry(found)["verifier"]), entry(found)["verifier"]["unlabelled"]) == (
        [1, 1, 1, 0],
        12,
    )
    assert noted(found, "No verdict was found for 1 label (labels.csv, line 5)")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,1,maybe", "line 2: on_course is 'maybe'"),
        ("0,first,true", "line 2: step is 'first'"),
        ("0,1,true\n0,1,false", "line 3: it is a duplicate of line 2"),
        ("99,1,true", "no row of .* names a case and a step"),
    ],
)
def test_bad_labels_are_refused(folder, tmp_path, rows, message):
    (tmp_path / "labels.csv").write_text(f"case,step,on_course\n{rows}\n")
    with pytest.raises(ConfigError, match=message):
        report(folder, labels=tmp_path / "labels.csv")


def test_a_label_that_fits_several_trials_is_refused(tmp_path):
    checked = {"update": "retry", "actor": {"plugin": "react", "verifier": {"every": 1}}}
    run(tmp_path, {"method": checked}, answer=answer, trials=2)
    (tmp_path / "labels.csv").write_text("case,step,on_course\n3,2,false\n")
    with pytest.raises(ConfigError, match="line 2: the label fits more than one trial"):
        report(tmp_path, labels=tmp_path / "labels.csv")
