import html
import json
import re
import tomllib

import attrs
import pytest

import vrl_core
from tests import studies
from tests.reports import lottery
from tests.reports.studies import Hint, answer, entry, model, paired, prompt_of, run
from tests.streams import studies as streams
from vrl_core import Reply, Usage
from vrl_core.tools.report.render import notes
from vrl_core.tools.report.render.glossary import MEASURES
from vrl_core.tools.report.render.weights import Aside, Limit

FOLDS = {
    "text": "\n====",
    "markdown": "<details>",
    "latex": "section*{Verdicts}",
    "html": "<details>",
}


def opening(report, format):
    """Return what comes before the first fold, as plain words."""
    shown = report.render(format, full=True).split(FOLDS[format])[0]
    return " ".join(html.unescape(re.sub(r"</?b>|\\", "", shown)).split())


def finding(report, label="method"):
    [found] = [each for each in report["answer"]["findings"] if each["condition"] == label]
    return found


def summary(report):
    return " ".join(report["answer"]["summary"])


@pytest.mark.parametrize("format", FOLDS)
def test_every_format_opens_with_the_size_the_cost_and_equal_spend(large, format):
    # The gain is 7 of 20 families in one setting, and 10 of 30 cases in the others.
    # A retry costs $0.0002 a trial, and the planner's writer $0.002 on two cases in three.
    said = opening(large, format)
    assert "planner beats retry by 33.9 points at 5.0 times the cost, but the gain is" in said
    assert "but the gain is unclear at equal spend (0.0 points)." in said
    assert "$0.00167 a case, against $0.000333" in said
    assert "against richer-retry, it has an unclear effect in all 3 settings" in said
    assert "house / nano: The case is the unit" in said and "these 5 families only" in said


def test_seven_primary_conditions_fit_one_screen(large):
    lines = str(large).splitlines()
    assert lines[2].startswith("planner beats retry")
    assert len(lines) <= 40 and max(map(len, lines)) <= 100
    assert [each["condition"] for each in large["answer"]["findings"]][::6] == [
        "planner",
        "richer-retry",
    ]
    assert all(f"- {label}" in str(large) for label in large["primary"])


def test_json_has_the_answer_as_data(large):
    found = finding(json.loads(large.render("json")), "planner")
    assert (found["verdict"], found["equal_spend_verdict"]) == ("helps", "unclear")
    assert found["cost"]["unit"] == "dollars"
    assert not any("limit of" in warning for warning in large["answer"]["warnings"])
    assert found["cost"]["per_case"] == pytest.approx(0.0002 + (0.0002 + 0.002) * 2 / 3)


def test_a_sweep_of_many_values_is_summed_up_on_one_screen(analyse):
    outcomes = paired(30, 0, 40)
    report = analyse(
        {"retry": outcomes["retry"]} | {f"m{n}": outcomes["method"] for n in range(30)}
    )
    assert "m0, m1, m2, m3 and 26 more beat retry by 75.0 points at an unknown" in summary(report)
    assert len(str(report).splitlines()) <= 40 and "8 of 30 findings" in str(report)
    assert "- m29 helps" in report.render(full=True)


def test_a_note_is_above_the_fold_unless_it_is_marked_as_an_aside(analyse, monkeypatch):
    added = ["A new doubt.", Limit("A new limit."), Aside("A new aside.")]
    monkeypatch.setattr(notes, "_of_table", lambda *_: added)
    report = analyse(paired(20, 0, 40))
    for format in FOLDS:
        said = opening(report, format)
        assert said.index("A new doubt.") < said.index("method helps") < said.index("A new limit.")
        assert "A new aside." not in said and "A new aside." in report.render(format, full=True)


def test_one_screen_never_drops_a_warning(analyse, monkeypatch):
    warnings = [f"Doubt {n}." for n in range(60)]
    monkeypatch.setattr(notes, "_of_table", lambda *_: warnings)
    screen = str(analyse(paired(20, 0, 40)))
    assert all(warning in screen for warning in warnings)


@pytest.mark.parametrize(
    ("outcomes", "verdict", "words"),
    [
        (paired(20, 0, 40), "helps", "50.0 points at an unknown cost, untested at equal spend."),
        (paired(0, 20, 40), "hurts", "method falls behind retry by 50.0 points at an unknown"),
        (paired(2, 2, 40), "unclear", "Whether method does better or worse than retry is unclear."),
        (paired(12, 0, 12), "helps", "The sample is too small to rely on. method beats retry"),
        (
            {"retry": [None] * 20 + [1] * 40, "method": [2] * 20 + [1] * 20 + [...] * 20},
            "withheld",
            "The results are incomplete. The verdict on method is withheld.",
        ),
        ({"retry": [1, ...], "method": [..., 1]}, "not compared", "No case has been compared"),
    ],
)
def test_each_verdict_has_its_sentence(analyse, outcomes, verdict, words):
    report = analyse(outcomes)
    assert finding(report)["verdict"] == verdict
    assert words in summary(report)
    assert finding(report)["cost_text"] == "Its extra cost is unknown."


def test_a_loss_in_one_setting_is_told_beside_the_gain_over_all(analyse):
    gain, loss = paired(90, 0, 100), paired(0, 25, 100)
    both = {label: gain[label] + loss[label] for label in gain}
    report = analyse(both, environment="a" * 100 + "b" * 100)
    assert "with a loss in at least one setting" in summary(report)
    assert "It hurts in b taken alone." in finding(report)["caveat_text"]


def test_one_condition_alone_is_described(tmp_path):
    report = vrl_core.report(run(tmp_path, {}))
    assert "nothing to compare with retry. It solves 50.0% of cases." in summary(report)
    assert all("nothing to compare" in opening(report, each) for each in FOLDS)


def test_with_no_price_the_cost_is_in_tokens(tmp_path):
    config = lottery.study({"method": 1.0}, count=8)
    del config["models"]["m"]["price"]
    report = vrl_core.report(vrl_core.run(config, tmp_path, progress=False))
    assert finding(report)["cost"]["unit"] == "tokens"
    assert "tokens a case" in finding(report)["cost_text"]
    assert "$" not in str(report)


@attrs.define
class Opener(vrl_core.Actor):
    calls_model = False

    action: str = "open"

    async def play(self, trial):
        await trial.step(self.action)


def test_with_no_model_the_cost_is_in_steps(tmp_path):
    conditions = {
        "retry": {"actor": Opener},
        "method": {"update": "retry", "actor": {"plugin": Opener, "action": "open key"}},
    }
    report = vrl_core.report(run(tmp_path, conditions))
    assert finding(report)["cost_text"] == (
        "Neither side calls a model. It takes 2.0 steps a case, against 2.5."
    )
    assert any("is not shared by method" in limit for limit in report["answer"]["limits"])


def test_extra_budget_is_in_the_first_sentence(tmp_path):
    longer = {"method": {"update": Hint, "trials": 4, "extra_budget": True}}
    report = vrl_core.report(run(tmp_path, longer, count=60))
    assert re.match("method beats retry .* on a different budget", summary(report))


def test_a_control_that_ran_out_of_trials_before_it_spent_as_much_is_a_warning(tmp_path):
    def dear(request):
        return (
            Reply("A hint.", Usage(10**5, 1)) if prompt_of(request) == "WRITE" else answer(request)
        )

    conditions = {"method": {"update": Hint}, "richer": {"update": "retry", "match": "method"}}
    report = vrl_core.report(run(tmp_path, conditions, count=4, answer=dear))
    assert any("richer reached its limit of 30 trials" in w for w in report["answer"]["warnings"])


@attrs.define
class Picky(vrl_core.CrossTrialUpdate):
    async def advise(self, ctx):
        await ctx.model.complete("WRITE")
        ctx.unusable("no list")
        if "3" in ctx.task:
            raise KeyError("lock")
        return "A hint."


def test_mishaps_are_warnings(tmp_path):
    def cut_off(request):
        if prompt_of(request) == "WRITE":
            return Reply("A hi", Usage(1, 1), stop_reason="length")
        return answer(request)

    path = run(tmp_path, {"method": {"update": Picky}}, models={"m": model(cut_off)})
    warnings = " ".join(vrl_core.report(path)["answer"]["warnings"])
    assert "A plugin raised exceptions: 2 under method." in warnings
    assert re.search(r"Unusable writer replies.*: \d+ under method", warnings)
    assert "Replies that were cut off: 12 under method." in warnings


@attrs.define
class Broken(vrl_core.CrossTrialUpdate):
    async def advise(self, ctx):
        raise KeyError("lock")


def test_a_warning_gives_a_tracebacks_last_place_and_its_exception(tmp_path):
    report = vrl_core.report(run(tmp_path, {"method": {"update": Broken}}, count=36))
    [warning] = [each for each in report["answer"]["warnings"] if "stopped early" in each]
    assert re.search(r'test_answer.py", line \d+, in advise: KeyError: .lock.\. ', warning)
    assert warning.count("File ") == 1


def test_verdicts_that_cannot_be_pooled_say_where_the_gain_is(tmp_path):
    def deaf(request):
        return Reply("Action: open", Usage(1, 1))

    seed = model(deaf, group="seeds")
    path = run(tmp_path, count=36, trials=2, models={"a": seed, "b": seed, "c": model()})
    assert summary(vrl_core.report(path)) == (
        "For method the verdict differs between settings, with a gain in locks / c, untested at "
        "equal spend."
    )


def test_a_baseline_that_costs_nothing_gives_no_ratio(tmp_path):
    models = {"m": model(price={"input": 0, "output": 0}), "paid": model(writer_only=True)}
    method = {"method": {"update": Hint, "writer": "paid"}}
    report = vrl_core.report(run(tmp_path, method, count=36, trials=2, models=models))
    assert "25.0 points at some cost, against none, untested at equal spend" in summary(report)
    assert finding(report)["cost_text"] == "It costs $0.00150 a case, against $0.00 for retry."


def test_a_stopped_comparison_says_so(tmp_path):
    config = lottery.study({"method": 9.0}, count=200, trials=2, stopping={"effect": 0.1})
    report = vrl_core.report(vrl_core.run(config, tmp_path, progress=False))
    assert re.search(r"It stopped after \d+ of 200 pairs", finding(report)["caveat_text"])
    assert re.search(r"\(\d\d of 200 planned cases\)", report["answer"]["key"])
    assert any("exaggerated" in limit for limit in report["answer"]["limits"])


def test_both_costs_are_on_the_pairs_that_the_method_played(tmp_path):
    def stopped(shifts, folder):
        config = lottery.study(shifts, count=80, trials=2, stopping={"effect": 0.02})
        return vrl_core.report(vrl_core.run(config, tmp_path / folder, progress=False))

    alone, beside = stopped({"method": 20}, "a"), stopped({"method": 20, "slow": 0.5}, "b")
    pairs = [entry(alone, "retry")["analysed"], entry(beside)["analysed"]]
    assert pairs[0] == pairs[1] < entry(beside, "retry")["analysed"]
    assert finding(beside)["cost"] == pytest.approx(finding(alone)["cost"])


def test_the_way_to_test_equal_spend_is_told_once_and_works(tmp_path):
    config = lottery.study({"flat": 0.0}, count=30, trials=2)
    config["conditions"]["s"] = {"update": {"plugin": lottery.Shift, "by": {"sweep": [8, 20]}}}
    report = vrl_core.report(vrl_core.run(config, tmp_path, progress=False))
    assert finding(report, "flat")["equal_spend_text"] == ""
    assert all(opening(report, each).count("To test at equal spend") == 1 for each in FOLDS)

    [keys] = re.findall(r"with `(match = .*?)`", " ".join(report["answer"]["limits"]))
    config["conditions"]["equal"] = {"update": "retry", **tomllib.loads(keys)}
    report = vrl_core.report(vrl_core.run(config, tmp_path, progress=False))
    assert finding(report, tomllib.loads(keys)["match"])["equal_spend_verdict"] is not None


def test_a_gain_that_costs_less_needs_no_test_at_equal_spend(tmp_path):
    config = lottery.study({"method": 30}, count=12, trials=4, mean=-9, spread=0)
    report = vrl_core.report(vrl_core.run(config, tmp_path, progress=False))
    assert re.search(r"beats retry by 100.0 points at 0\.\d\d times the cost\.$", summary(report))
    assert "equal spend" not in opening(report, "text") + str(report)


def test_a_secondary_verdict_follows_the_primary_one(write):
    outcomes = paired(2, 2, 40) | {"other": [2] * 30 + [None] * 10, "third": [None] * 40}
    report = vrl_core.report(write(outcomes), trials=6, primary="method")
    assert report["answer"]["summary"] == [
        "Whether method does better or worse than retry is unclear.",
        "As a secondary result, other beats retry by 70.0 points at an unknown cost, untested at "
        "equal spend.",
    ]


def test_a_few_gains_are_in_the_order_of_their_names_and_never_read_as_an_interval(analyse):
    gains = {f"m{wins}": paired(wins, 0, 40)["method"] for wins in (20, 30, 24, 28)}
    retry = {"retry": [None] * 40}
    assert "by between 50.0 and 75.0 points" in summary(analyse(retry | gains))
    del gains["m28"]
    assert "m30, m24 and m20 beat retry by 75.0, 60.0 and 50.0" in summary(analyse(retry | gains))


@pytest.mark.parametrize(("first", "words"), [(None, "No condition solved"), (1, "Every case was")])
def test_a_floor_or_a_ceiling_is_a_warning(analyse, first, words):
    report = analyse({"retry": [first] * 40, "method": [first] * 40})
    assert report["answer"]["warnings"][0].startswith(words)
    assert finding(report)["effect_text"].endswith("0.0% solved on both sides.")


def test_a_small_report_gives_its_interval_once_in_the_table(analyse):
    screen = str(analyse(paired(20, 0, 40)))
    assert "Verdicts against retry" in screen and "interval +" not in screen
    assert len(screen.splitlines()) < 20


def test_a_pilot_gives_costs_and_no_rate(tmp_path):
    config = lottery.study({"method": 9.0}, count=50, trials=2)
    report = vrl_core.report(vrl_core.run(config, tmp_path, pilot=5, progress=False))
    assert summary(report).startswith("This is a pilot")
    assert finding(report)["effect_text"] == "method has not been compared."
    assert "a case, against $" in finding(report)["cost_text"]


@pytest.mark.parametrize("study", [streams.study(repeats=1), streams.trained(repeats=1)])
def test_one_stream_gets_no_verdict_and_its_learning_is_in_its_cost(tmp_path, study):
    report = vrl_core.report(vrl_core.run(study, tmp_path, progress=False))
    assert finding(report, "bank")["verdict"] == "withheld"
    assert "because one stream gives no verdict" in finding(report, "bank")["caveat_text"]

    cost, setting = finding(report, "bank")["cost"], report["settings"][0]
    learning = setting["conditions"]["bank"]["learning"]["spend"]["tokens"] / setting["analysed"]
    assert 0 < cost["learning_per_case"] == learning < cost["per_case"]
    assert "for learning), against" in finding(report, "bank")["cost_text"]


def test_measures_are_spelt_out_under_the_first_table_that_has_them(large):
    paragraphs = [" ".join(each.split()) for each in large.render(full=True).split("\n\n")]
    for name, meaning in MEASURES.items():
        pattern = re.compile(rf"\b{name}(?![A-Za-z@])")
        assert meaning in next(filter(pattern.search, paragraphs))


def test_won_and_lost_are_counted_in_one_named_unit(large):
    across = large["across_settings"]["planner"]
    assert (across["unit"], across["wins"], across["losses"], across["p"]) == ("case", 30, 0, None)
    rows = re.findall(r"planner.* (\d+/\d+ \w+)", large.render(full=True))
    assert rows[:3] == ["30/0 cases", "10/0 families", "10/0 cases"]


def test_a_p_that_disagrees_with_its_interval_is_explained(analyse):
    explanation = "Here p and an interval disagree"
    assert explanation not in analyse(paired(20, 0, 40)).render("markdown")
    outcomes = paired(7, 0, 40)
    report = analyse({"retry": outcomes["retry"]} | dict.fromkeys("abcdefgh", outcomes["method"]))
    assert finding(report, "a")["verdict"] == "unclear"
    assert "| 0.016† |" in report.render("markdown") and explanation in report.render("markdown")


@pytest.mark.parametrize(("units", "p", "shown"), [(5, 0.0625, False), (6, 0.03125, True)])
def test_tables_have_no_p_on_too_few_units_to_reach_five_percent(analyse, units, p, shown):
    report = analyse(paired(units, 0, units))
    assert report["settings"][0]["conditions"]["method"]["vs_baseline"]["p"] == p
    table = report.render("markdown")
    assert (f"| {p:.3f}" in table) == shown
    assert ("There is no p on so few cases" in table) != shown


def test_mostly_invalid_actions_are_a_warning(tmp_path):
    studies.run(studies.study(answer=lambda _: "Action: dance"), tmp_path)
    warnings = vrl_core.report(tmp_path)["answer"]["warnings"]
    assert any("most actions were invalid" in each for each in warnings)


def test_the_warning_on_unfinished_cases_counts_nothing_else(tmp_path):
    config = lottery.study({"a": 1.0, "b": 2.0}, count=8, mean=-50, limits={"cost_usd": 1e-9})
    studies.run(config | {"repeats": 2}, tmp_path)
    [warning] = [w for w in vrl_core.report(tmp_path)["answer"]["warnings"] if "Unfinished" in w]
    counts = "8 under retry, 8 under a and 8 under b"
    examples = "0 (repeat 1), 0 (repeat 2) and 1 (repeat 1)"
    assert warning == f"Unfinished cases: {counts} (such as {examples}). Why: not reached yet."
