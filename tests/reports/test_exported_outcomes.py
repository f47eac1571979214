"""A run's outcomes go out as a table, and come back as the run's own report."""

import base64
import contextlib
import csv
import json
import random
from pathlib import Path

import attrs
import pandas as pd
import pytest
import zstandard

import vrl_core
from tests import studies
from tests.core.stored_runs import restore
from tests.reports import lottery, test_seed_groups
from tests.reports import studies as locks
from tests.reports.rewriting import raise_in, rewrite
from tests.reports.studies import entry, noted, versus
from tests.reports.travelling import assert_same, export, leaves, play
from tests.streams import studies as streams
from vrl_core import Case, ConfigError, report
from vrl_core.tools.report.sources import design_cell


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("exported") / "run"
    return play(out, {"x": 4.0, "y": 0.0}, count=40, families=4)


def random_history(out, draw):
    """Play a study of a random design, and then change it as users do."""
    shifts = {label: draw.choice([0.0, 1.5, 4.0]) for label in "xyz"[: draw.randint(1, 3)]}
    options = {"count": draw.choice([8, 24, 40]), "families": draw.choice([0, 3, 20])}
    options |= {"seed": draw.randrange(9), "trials": draw.randint(2, 3), "report": {}}
    if draw.random() < 0.3:
        options["broken"] = draw.sample(range(8), draw.choice([1, 4]))
    if draw.random() < 0.4:
        options["report"] = {"primary": ["x"], "unit": draw.choice(["case", "family"])}
    config, keys = lottery.study(shifts, **options), {"repeats": draw.choice([1, 1, 2])}
    design = draw.choice(["plain", "stopping", "budgets", "seeds", "models"])
    if design == "stopping":
        options |= {"stopping": {"effect": 0.2}, "count": 70}
    elif design == "budgets":
        extra = {"long": {"update": "retry", "trials": 4, "extra_budget": True}}
        keys["conditions"] = (
            config["conditions"] | extra | {"as-x": {"update": "retry", "match": "x"}}
        )
    elif design != "plain":
        model = config["models"]["m"] | ({"group": "g"} if design == "seeds" else {})
        keys["models"] = {"m": model, "n": model}
    change = draw.choice(["none", "capped", "pilot", "more", "fewer", "dropped"])
    if change == "capped":
        options["limits"] = {"tokens": 400 * options["count"]}
    with contextlib.suppress(ConfigError):  # A cap may leave no room for the first call.
        play(out, shifts, pilot=5 if change == "pilot" else None, keys=keys, **options)
    if change in ("more", "fewer"):
        options["count"] += 6 if change == "more" else -5
        play(out, shifts, keys=keys, **options)
    elif change == "dropped" and design != "budgets":
        play(out, {"x": shifts["x"]}, keys=keys, **options)


@pytest.mark.parametrize("seed", range(5))
def test_a_random_study_reads_back_as_its_run(tmp_path, seed):
    draw, out = random.Random(seed), tmp_path / "run"
    random_history(out, draw)
    own, table = report(out), export(out, draw.choice(["csv", "jsonl"]))
    found = report(table)
    assert_same(found, own)
    for ours, theirs in zip(found["answer"]["findings"], own["answer"]["findings"], strict=True):
        assert dict(leaves(ours, ["cost"])) == dict(leaves(theirs, ["cost"]))
    choices = draw.choice([{"baseline": "x"}, {"unit": "family"}, {"primary": "x"}, {"trials": 2}])
    assert_same(report(table, **choices), report(out, **choices), without=["cost"])

    frame = vrl_core.outcomes(out)
    assert_same(report(frame.sample(frac=1, random_state=seed)), own)
    groups = frame.groupby(["model", "condition"])
    means = groups[["trials", "steps", "tokens", "cost_usd"]].mean()
    for setting in own["settings"]:
        for label, each in (setting["conditions"] | setting["other_budgets"]).items():
            if pairs := each["cost"]["pairs"]:
                expected = {name: each["cost"][name] / pairs for name in means.columns}
                assert groups.size()[setting["model"], label] == pairs
                assert dict(means.loc[setting["model"], label]) == pytest.approx(expected)


def test_a_plain_groupby_gives_the_rates_and_counts_a_shared_first_trial_for_each(tmp_path):
    locks.run(tmp_path / "run")
    table = pd.read_csv(export(tmp_path / "run"))
    means = table.groupby("condition")[["success", "trials", "tokens"]].mean()
    assert dict(means.loc["retry"]) == {"success": 0.5, "trials": 2.5, "tokens": 2.5 * 110}
    assert dict(means.loc["method"]) == {"success": 0.75, "trials": 2.25, "tokens": 1622.5}


@pytest.mark.parametrize("config", [streams.study(), streams.trained(), test_seed_groups.study()])
def test_streams_training_and_seed_groups_read_back(tmp_path, config):
    studies.run(config, tmp_path / "run")
    assert_same(report(export(tmp_path / "run")), report(tmp_path / "run"))


def test_a_fault_and_what_episodes_counted_travel(tmp_path):
    locks.run(out := tmp_path / "run", count=40)
    raise_in(out, "arm = 'method'")
    rewrite(out, "UPDATE trials SET counts = ?", json.dumps({"simulator steps": 7}))
    found = report(export(out))
    assert versus(found)["verdict_withheld"]
    assert entry(found)["cost"]["counts"] == {"simulator steps": 7 * 90}
    assert_same(found, report(out))


@pytest.mark.parametrize(
    ("change", "empty"),
    [
        ("UPDATE calls SET cost_usd = NULL WHERE arm = 'method'", ["cost_usd"]),
        ("UPDATE trials SET unmetered = 1 WHERE arm = 'method'", ["tokens", "cost_usd"]),
        ("UPDATE calls SET estimated = 1", ["cached_tokens"]),
    ],
)
def test_unknown_usage_is_empty_and_never_zero(tmp_path, change, empty):
    locks.run(out := tmp_path / "run")
    rewrite(out, change)
    table = pd.read_csv(export(out)).query("condition == 'method' and trials > 1")
    assert table[empty].isna().all().all()
    assert_same(report(export(out)), report(out))


AWKWARD = [
    "=1+1",
    "+1",
    "-1",
    "@A1",
    "'=x",
    "'q",
    "007",
    "7",
    "2.0",
    "2",
    "1e5",
    "3-4",
    "NA",
    'é;"\n,',
]


@attrs.define
class Named(locks.Locks):
    def cases(self):
        return [Case(name, AWKWARD[number % 3]) for number, name in enumerate(AWKWARD)]

    def open(self, case, trial):
        return super().open(Case(str(AWKWARD.index(case.id))), trial)


def test_names_stay_text_in_a_spreadsheet_and_come_back_after_it_is_saved_again(tmp_path):
    out = tmp_path / "run"
    locks.run(out, {"1.50": {"update": locks.Hint}}, environments={"None": {"plugin": Named}})
    with export(out).open(encoding="utf-8", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell[:1] in tuple("=+-@")]
    saved = tmp_path / "saved.csv"
    frame = pd.read_csv(export(out)).astype({"repeat": float, "order": float, "trials": float})
    frame.to_csv(saved, sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n")
    assert_same(report(saved), report(out))
    vrl_core.outcomes(out).to_csv(plain := tmp_path / "plain.csv")
    for table in (saved, frame, export(out, "jsonl")):
        assert noted(report([table, out]), "it counts once")  # So every id is the run's own.
    assert_same(report(plain), report(out))
    assert list(vrl_core.outcomes(out)["case"].unique()) == AWKWARD


def test_the_design_holds_no_path_or_address(tmp_path):
    places = ["see http://10.0.0.7/v1", "../ada", "gpu7:8000", "10.0.0.8", "gpu.lab.edu", "ada@lab"]
    hints = {f"h{n}": {"update": {"plugin": locks.Hint, "word": w}} for n, w in enumerate(places)}
    locks.run(tmp_path / "first", {}, count=1)
    locks.run(tmp_path / "run", hints, count=1, source=tmp_path / "first")
    design = repr(design_cell.unpack([vrl_core.outcomes(tmp_path / "run")["design"][0]]))
    assert "Hint" in design
    assert not [each for each in (tmp_path, Path(__file__).parent, *places) if str(each) in design]


def test_a_design_too_long_for_one_cell_goes_on_in_further_columns(run, monkeypatch):
    monkeypatch.setattr(design_cell, "MOST_CHARS", 500)
    monkeypatch.setattr("vrl_core.tools.export.frames.SHORT_DESIGN_CHARS", 100)
    frame = pd.read_csv(export(run))
    assert frame.filter(like="design").stack().str.len().max() < 510
    for table in (frame, vrl_core.outcomes(run)):
        assert_same(report(table), report(run))
    with pytest.raises(ConfigError, match="has lost a column such as design_2"):
        report(frame.drop(columns="design_2"))


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text + " " * 100_000,
        lambda text: "[" * 5000,
        lambda text: "[]",
        lambda text: text.replace('"baseline":"retry"', '"baseline":"gone"'),
        lambda text: text.replace('"trials":3', '"trials":3000000000'),
        lambda text: text.replace('"budgets":{"lottery"', '"budgets":{"other"'),
    ],
)
def test_a_design_that_no_run_could_have_is_refused(run, edit, monkeypatch):
    monkeypatch.setattr(design_cell, "MOST_BYTES", 100_000)
    frame = vrl_core.outcomes(run)
    packed = base64.urlsafe_b64decode(frame["design"][0].removeprefix(design_cell.PREFIX))
    packed = zstandard.compress(edit(zstandard.decompress(packed).decode()).encode())
    with pytest.raises(ConfigError, match="design is damaged"):
        report(frame.assign(design=design_cell.PREFIX + base64.urlsafe_b64encode(packed).decode()))


@pytest.mark.parametrize(
    "edit",
    [
        lambda frame: frame[frame["family"] != "family 0"],
        lambda frame: frame[:-1],
        lambda frame: frame.dropna(subset="first_success"),
        lambda frame: frame.drop(columns="family"),
        lambda frame: frame.assign(first_success=frame["first_success"].replace(3, None)),
    ],
)
def test_rows_that_were_picked_or_changed_get_no_verdict(run, edit):
    assert versus(report(run), "x")["verdict"] == "helps"
    found = report(edit(vrl_core.outcomes(run).sort_values("condition", key=lambda c: c == "x")))
    assert (versus(found, "x")["verdict"], versus(found, "x")["verdict_withheld"]) == ("unclear", 1)
    assert noted(found, "is not as it was exported")


def test_a_condition_that_was_filtered_out_still_counts_in_the_adjustment(run):
    found = report(vrl_core.outcomes(run).query("condition != 'y'"))
    assert versus(found, "x") == versus(report(run), "x")
    assert found["changes"] == ["y left the study"]


def test_without_its_usage_a_table_has_verdicts_and_no_cost(run):
    found = report(vrl_core.outcomes(run).drop(columns="input_tokens"))
    assert versus(found, "x") == versus(report(run), "x")
    assert "cost" not in entry(found, "x")
    assert noted(found, "The cost of retry, x, y is left out")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda frame: frame.drop(columns="design"), "rest on the column design"),
        (lambda frame: frame.drop(columns="order"), "has lost the column order"),
        (
            lambda frame: frame.assign(design=frame["design"].str[:-9]),
            "record 120: design is damaged",
        ),
        (lambda frame: frame.replace({"condition": {"x": "mine"}}), "no condition 'mine'"),
        (lambda frame: frame.assign(steps="1.234"), "steps is '1.234'"),
        (lambda frame: frame.assign(cost_usd="$1"), r"cost_usd is '\$1'"),
        (lambda frame: frame.assign(tokens_by_trial="1 2 3 4"), "at most 3 numbers"),
        (lambda frame: pd.concat([frame, frame.assign(first_success=1)]), "another outcome"),
    ],
)
def test_a_damaged_export_is_refused_with_its_cause(run, edit, message):
    with pytest.raises(ConfigError, match=message):
        report(edit(vrl_core.outcomes(run)))


@pytest.mark.parametrize("cause", [{"stopping": {"effect": 0.1}}, {"broken": [3, 9]}])
def test_pairs_that_were_not_played_cannot_pass_for_failures(tmp_path, cause):
    out = play(tmp_path / "run", {"x": 6.0, "y": 0.0}, count=45, **cause)
    own, frame = report(out), pd.read_csv(export(out))
    assert len(frame) < 3 * 45
    assert_same(report(frame), own)
    rates = frame["first_success"].notna().groupby(frame["condition"]).mean()
    assert dict(rates) == pytest.approx({label: entry(own, label)["sr"] for label in rates.index})
    found = report(frame[["case", "condition", "first_success", "tokens", "cost_usd"]], trials=3)
    assert versus(found, "x")["sr_diff"] == versus(own, "x")["sr_diff"]


def test_a_table_that_was_cut_down_keeps_its_number_of_trials(run):
    frame = vrl_core.outcomes(run)[["case", "condition", "first_success", "max_trials"]]
    assert entry(report(frame), "x")["curve"] == pytest.approx(entry(report(run), "x")["curve"])
    with pytest.raises(ConfigError, match="some rows had only 3"):
        report(frame, trials=4)


def test_a_run_with_no_outcome_has_nothing_to_export(tmp_path):
    locks.run(tmp_path / "run", count=1)
    rewrite(tmp_path / "run", "DELETE FROM arms")
    with pytest.raises(ConfigError, match="has no outcome to export yet"):
        vrl_core.outcomes(tmp_path / "run")


def test_another_harness_may_mark_a_row_as_not_played(write):
    path = write({"retry": [1, None], "method": [1, None]}, status=["done", "not played"])
    assert entry(report(path, trials=3))["sr"] == 1


def test_every_format_renders_a_table_with_its_costs(run):
    found = report(export(run))
    for format in ("text", "markdown", "latex", "html"):
        assert "dollars" in found.render(format, full=True)


def test_a_dataframe_from_another_harness_reads_as_its_csv_does(write):
    path = write({"retry": [1, None, 2], "method": [1, 3, None]}, family=["a", "a", ""])
    frame, expected = pd.read_csv(path), report(path, trials=3) | {"name": "DataFrame"}
    for each in [
        frame,
        frame.convert_dtypes(),
        frame.astype("category"),
        frame.astype({"case": float}).set_index("case"),
        frame.set_index(["case", "condition"]),
        frame.set_index("case", drop=False),
    ]:
        assert report(each, trials=3) == expected
    with pytest.raises(ConfigError, match=r"no column case.*rename_axis"):
        report(frame.set_index("case").rename_axis(None), trials=3)
    with pytest.raises(ConfigError, match="cannot be made from a Series"):
        report(frame["case"])


@pytest.mark.parametrize("options", [["--format", "csv"], ["--outcomes", "--calls"]])
def test_export_options_that_do_not_go_together_are_refused(run, options):
    assert studies.vrl("export", run, *options).exit_code == 2


def test_a_run_in_the_first_format_travels_too(tmp_path):
    restore(tmp_path, 1)
    assert_same(report(vrl_core.outcomes(tmp_path)), report(tmp_path))
