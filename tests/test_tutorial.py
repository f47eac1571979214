"""The tutorial can be followed as it is written, and the README's result is the report's."""

import tomllib

from benchmarks.published import published_report
from tests.manual import blocks, commands, text_of
from tests.studies import save, vrl

PAGE = "docs/tutorial.md"


def test_the_tutorial_runs_on_its_stand_ins_and_its_plan_is_as_shown(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study, stand_ins = map(tomllib.loads, blocks(PAGE, "toml"))
    save(study | stand_ins, tmp_path)
    printed = {}
    for _, *words in commands(PAGE):
        result = vrl(*(words[: words.index(">")] if ">" in words else words))
        assert result.exit_code == 0, result.output
        printed[words[0]] = " ".join(result.stdout.split())
    (plan,) = blocks(PAGE, "text")
    assert " ".join(plan.split()) in printed["plan"]
    assert (tmp_path / "site/index.html").exists()


def test_the_readmes_result_is_that_of_the_published_outcomes(reference_data):
    found = published_report(reference_data)["across_settings"]["reflexion"]
    gain, low, high = (100 * x for x in (found["sr_diff"], *found["sr_interval_adjusted"]))
    claim = f"{found['verdict']} by {gain:.1f} points** (95% interval {low:.1f} to {high:.1f})"
    assert claim in text_of("README.md")
