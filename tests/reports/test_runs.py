"""Reports on real runs. In `Locks`, of every four cases retry solves two and the method three."""

import re
import sqlite3

import attrs
import pytest
from pytest import approx

import vrl_core
from tests.reports.studies import (
    Hint,
    Locks,
    answer,
    entry,
    model,
    noted,
    prompt_of,
    run,
    versus,
)
from vrl_core import ConfigError, Halt, Outage, Reply, Usage, report

METHOD = {"method": {"update": Hint}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return run(tmp_path_factory.mktemp("run")).path


def test_a_run_reports_as_its_outcomes_would_in_a_table(folder, analyse):
    table = analyse({"retry": [1, 3, None, None] * 2, "method": [1, 3, 2, None] * 2}, trials=3)
    ran = report(folder)
    for label in ("retry", "method"):
        assert (entry(table, label) | {"vs_baseline": None}).items() <= (
            entry(ran, label) | {"vs_baseline": None}
        ).items()
    # Only a run can be given more cases, so only its adjusted intervals hold something back.
    differing = {key for key, value in versus(table).items() if versus(ran)[key] != value}
    assert differing == {f"{key}_interval_adjusted" for key in ("sr", "rr", "auc", "avg_trials")}
    assert report(folder)["complete"]
    assert noted(report(folder), "These locks are made up.")


def test_a_conditions_cost_has_its_first_trial_and_its_writer(folder):
    cost = entry(report(folder))["cost"]
    assert [cost[key] for key in ("trials", "steps", "turns", "calls")] == [18, 18, 18, 28]
    assert cost["calls_by_role"] == {"actor": 18, "writer": 10}
    assert (cost["tokens"], cost["cached_tokens"], cost["reasoning_tokens"]) == (12_980, 900, 400)
    assert cost["cost_usd"] == approx(18 * 200e-6 + 10 * 2000e-6)
    assert cost["tokens_curve"] == approx([110, 110 + 0.75 * 1210, 110 + 1.25 * 1210])
    assert cost["cost_usd_curve"][-1] == approx(cost["cost_usd"] / 8)


def test_the_ledger_counts_a_shared_first_trial_once(folder):
    ledger = report(folder)["ledger"]
    lines = [(x["condition"], x["shared_by"], x["role"], x["calls"]) for x in ledger["lines"]]
    assert lines == [
        (None, ["retry", "method"], "actor", 8),
        ("method", [], "actor", 10),
        ("method", [], "writer", 10),
        ("retry", [], "actor", 12),
    ]
    assert ledger["total"]["tokens"] == 30 * 110 + 10 * 1100


def test_scores_memory_and_novelty(folder):
    retry, method = (entry(report(folder), label) for label in ("retry", "method"))
    assert (retry["scores"]["f1"]["mean"], method["scores"]["f1"]["mean"]) == (0.75, 0.875)
    assert (method["memory"]["guided"], method["memory"]["mean_chars"]) == (10, len("SECRET"))
    assert (retry["novelty"]["repeated"], method["novelty"]["repeated"]) == (1, 0.4)
    counts = [(b["trials"], b["recovered"]) for b in method["novelty"]["bins"]]
    assert counts == [(4, 2), (0, 0), (0, 0), (6, 2)]
    assert noted(report(folder), "retry repeated its actions exactly")


def test_fewer_trials_cut_the_results_and_the_costs_but_not_the_ledger(folder):
    cut = report(folder, trials=2)
    assert (entry(cut)["curve"], entry(cut)["cost"]["trials"]) == ([0.25, 0.5], 14)
    assert cut["ledger"] == report(folder)["ledger"]
    with pytest.raises(ConfigError, match="the run gave retry 3"):
        report(folder, trials=4)


def test_the_ledger_keeps_what_was_redone_dropped_or_lost(tmp_path):
    sent, faults = [], [Outage("reset")] * 3

    def counting(request):
        sent.append(request)
        if faults:
            raise faults.pop()
        return answer(request)

    keys = {"answer": counting, "limits": {"backoff_seconds": 0.001}}
    run(tmp_path, METHOD | {"gone": {"update": Hint}}, count=12, **keys)
    for _ in range(2):
        run(tmp_path, redo="method", **keys)
    found = report(tmp_path)
    lines, total = found["ledger"]["lines"], found["ledger"]["total"]
    assert (total["calls"], total["lost_calls"]) == (len(sent) - 3, 3)
    for key in ("calls", "tokens", "cost_usd", "lost_calls", "lost_tokens_at_most"):
        assert sum(line[key] for line in lines) == approx(total[key])
    assert sum(line["calls"] for line in lines if line["status"] == "current") == 40
    assert entry(found)["cost"]["calls"] == 28
    for words in ["redone 2 times", "no longer in the study", "Usage is unknown for 3 more calls"]:
        assert noted(found, words)


def test_estimates_are_labelled_and_an_unknown_price_is_not_zero(tmp_path):
    class Unpriced(vrl_core.Model):
        async def generate(self, request):
            return Reply(answer(request).text)

    found = report(run(tmp_path, models={"m": {"plugin": attrs.define(Unpriced)}}))
    cost = entry(found)["cost"]
    assert (cost["cost_usd"], cost["cost_usd_curve"], cost["cached_tokens"]) == (None, None, None)
    assert cost["estimated_calls"] == cost["calls"]
    assert "$" not in found.render(full=True)
    assert f"~{found['ledger']['total']['tokens']:,} tokens, cost unknown" in found.render()


@pytest.mark.parametrize("kind", ["empty", "length", "refusal", "overflow", "prompt_cut"])
def test_what_a_method_causes_is_counted_and_stays_in_the_denominator(tmp_path, kind):
    spoilt = []

    def spoiling(request):
        if "SECRET" not in prompt_of(request):
            return answer(request)
        spoilt.append(request)
        return Reply("", Usage(1, 0), kind.replace("empty", "end"))

    found = report(run(tmp_path, answer=spoiling))
    assert (entry(found)["mishaps"][kind], entry(found, "retry")["mishaps"][kind]) == (
        len(spoilt),
        0,
    )
    assert (entry(found)["analysed"], entry(found)["sr"]) == (8, 0.25)
    assert "Mishaps" in found.render(full=True)
    assert any("under method" in warning for warning in found["answer"]["warnings"])


def test_invalid_actions_unusable_replies_and_exceptions_are_counted(tmp_path):
    class Broken(vrl_core.CrossTrialUpdate):
        async def advise(self, ctx):
            if ctx.trial == 3:
                raise ValueError

    def clumsy(request):
        return "Action: open" if "It turns" in prompt_of(request) else "Action: kick"

    found = report(run(tmp_path, {"method": {"update": Broken}, "dc-cu": {}}, answer=clumsy))
    assert entry(found, "retry")["mishaps"]["invalid_action_rate"] == 0.5
    assert entry(found)["mishaps"]["plugin_exceptions"] == 6
    assert entry(found, "dc-cu")["mishaps"]["unusable_writer_replies"] == 12
    for words in [
        "exceptions: 6 under method",
        "DC-Cu* adapts",
        "DC-Cu* was identical to plain retry",
    ]:
        assert noted(found, words)


def test_an_unfinished_run_gives_its_denominators_and_reasons(tmp_path):
    @attrs.define
    class Jammed(Locks):
        def open(self, case, trial):
            if (case.id, trial) == ("2", 3):  # which only retry comes to
                raise RuntimeError("the lock is jammed")
            return super().open(case, trial)

    keys = {"environments": {"locks": {"plugin": Jammed}}, "limits": {"backoff_seconds": 0.001}}
    found = report(run(tmp_path, **keys))
    setting = found["settings"][0]
    assert [setting[key] for key in ("planned", "analysed", "unfinished")] == [8, 7, 1]
    assert (found["complete"], entry(found, "retry")["unfinished_cases"]) == (False, ["2"])
    assert noted(found, "RuntimeError: the lock is jammed")
    assert versus(found)["missing"]["worst_diff"] == 1 / 8
    assert entry(found)["cost"]["pairs"] == entry(found, "retry")["cost"]["pairs"] == 7


def test_a_run_with_nothing_finished_renders(tmp_path):
    def refusing(request):
        raise Halt("the key is wrong")

    found = report(run(tmp_path, answer=refusing))
    assert (entry(found)["sr"], versus(found)["verdict"]) == (None, "unclear")
    for format in ("text", "json", "markdown", "latex", "html"):
        assert "the key is wrong" in found.render(format)


def test_other_budgets_are_never_beside_the_equal_ones(tmp_path):
    others = {
        "longer": {"update": "retry", "trials": 5, "extra_budget": True},
        "shorter": {"update": "retry", "steps": 2},
        "spender": {"update": "retry", "match": "method", "extra_budget": True},
    }
    found = report(run(tmp_path, METHOD | others))
    setting = found["settings"][0]
    assert (list(setting["conditions"]), list(setting["other_budgets"])) == (
        ["retry", "method"],
        list(others),
    )
    _, tables = found.render(full=True).split("Verdicts\n", 1)
    above, below = tables.split("Other budgets")
    above = re.sub("How each differs.*?\n\n", "", above, flags=re.DOTALL)
    assert all(label in below and label not in above for label in others)
    assert (entry(found, "longer")["trials"], versus(found, "longer")["auc_diff"]) == (5, None)
    matched = entry(found, "spender")["matched"]
    assert (matched["condition"], matched["sr_diff"], found["comparisons"]) == ("method", 0.25, 5)
    assert entry(found, "spender")["trials"] == (3 * 110 + 2 * 1100) / 110
    assert list(report(tmp_path, baseline="longer")["settings"][0]["conditions"]) == ["longer"]


def test_differences_from_the_baseline_are_stated(tmp_path):
    conditions = {
        "twin": {"update": "retry"},
        "blinkered": {"update": "retry", "actor": {"plugin": "react", "window": 1}},
        "both": {"update": "reflexion", "actor": {"plugin": "direct", "window": 1}},
    }
    found = report(run(tmp_path, conditions))
    differs = {label: each["differs"] for label, each in found["conditions"].items()}
    assert differs["blinkered"] == ["actor window = 1"]
    assert differs["both"] == ["update Reflexion", "actor direct", "actor window = 1"]
    assert noted(found, "More than one thing separates the baseline from both,")
    assert noted(found, "twin and retry are configured identically")
    assert (versus(found, "twin")["rr_diff"], versus(found, "blinkered")["rr_diff"]) == (0, None)


def test_a_sweep_is_gathered_with_its_best(tmp_path):
    gate = {"update": Hint, "scheduler": {"plugin": "epsilon", "epsilon": {"sweep": [0, 1]}}}
    found = report(run(tmp_path, {"gate": gate}))
    [sweep] = found["settings"][0]["sweeps"]
    assert [(p["values"], p["sr"]) for p in sweep["points"]] == [
        ({"epsilon": 0}, 0.75),
        ({"epsilon": 1}, 0.5),
    ]
    assert sweep["best_auc"] == "gate[epsilon=0]"
    assert noted(found, "gate[epsilon=1] was identical to plain retry")


def test_copies_of_an_environment_are_not_independent_evidence(tmp_path):
    environments = {"locks": {"plugin": Locks, "steps": {"sweep": [3, 4]}}}
    found = report(run(tmp_path, environments=environments))
    assert found["across_settings"]["method"]["sr_interval"] == approx(versus(found)["sr_interval"])


def test_training_seeds_are_the_unit_of_their_group(tmp_path):
    def deaf(request):
        return "Action: open"

    seeds = {
        "a": model(group="recipe"),
        "b": model(group="recipe"),
        "c": model(deaf, group="recipe"),
    }
    found = report(run(tmp_path, count=60, models=seeds))
    result = found["groups"][0]["conditions"]["method"]
    assert versus(found)["verdict"] == "helps"
    assert [result[key] for key in ("unit", "units", "wins", "verdict")] == [
        "seed",
        3,
        2,
        "unclear",
    ]
    assert result["sr_interval"] == approx([1 / 6 - 4.302653 / 12, 1 / 6 + 4.302653 / 12], abs=1e-5)
    assert not found["across_settings"]


def test_reused_results_say_where_they_came_from(tmp_path, folder):
    added = METHOD | {"new": {"update": {"plugin": Hint, "word": "other"}}}
    assert not noted(report(folder), "Reused")
    [note] = [
        n for n in report(run(tmp_path / "copy", added, source=folder))["notes"] if "Reused" in n
    ]
    assert str(folder) in note
    assert note.endswith("first trials, retry and method.")
    run(tmp_path / "own")
    assert noted(report(run(tmp_path / "own", added)), "Reused from earlier in this run")


def test_a_damaged_run_is_refused_with_a_cure(tmp_path):
    run(tmp_path)
    db = sqlite3.connect(tmp_path / "run.sqlite")
    db.executescript("UPDATE trials SET steps = 'many'")
    db.close()
    with pytest.raises(ConfigError, match="cannot be read as a run"):
        report(tmp_path)
