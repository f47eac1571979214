"""What reports and plans say about streams."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vrl_core
from benchmarks.streams import interval_and_verdict, simulated
from tests.streams.studies import own, reported, study, trained
from tests.studies import calls, prompt, run, save, trials, vrl
from vrl_core.inference.prefix import whole_streams


def helped(**keys):
    """The memory `recent` solves every room after its first window, and retry solves none."""

    def answer(request):
        return "Action: open 1" if prompt(request).count("in room") > 1 else "Action: open 9"

    return study("recent", answer=answer, environment={"rooms": 8, "doors": 1}, **keys)


def test_a_report_has_each_stream_the_curve_and_the_size(tmp_path):
    run(helped(repeats=3), tmp_path)
    bank = reported(tmp_path)
    assert (bank["vs_baseline"]["verdict"], bank["vs_baseline"]["unit"]) == ("helps", "stream")
    learning = bank["learning"]
    assert [(each["repeat"], each["sr_diff"]) for each in learning["streams"]] == [
        (repeat, 0.75) for repeat in (1, 2, 3)
    ]
    curve = [(each["from"], each["sr"], each["baseline_sr"]) for each in learning["curve"]]
    assert curve == [(0, 0, 0), (2, 1, 0), (4, 1, 0), (6, 1, 0)]
    assert [each["cases"] for each in learning["sizes"]] == [2, 4, 6]
    assert 0 < learning["sizes"][0]["chars"] < learning["sizes"][1]["chars"]
    page = vrl_core.report(tmp_path).render("html")
    for shown in ("position in the stream", "cases taught", "with learning apart", "stream 3"):
        assert shown in page


def test_one_stream_gives_no_verdict_however_large_the_gain(tmp_path):
    run(helped(repeats=1), tmp_path)
    comparison = reported(tmp_path)["vs_baseline"]
    assert (comparison["sr_diff"], comparison["sr_interval"]) == (0.75, [-1, 1])
    assert (comparison["verdict"], comparison["verdict_withheld"]) == ("unclear", True)


def test_an_unfinished_run_is_analysed_on_whole_streams_alone(tmp_path):
    run(helped(repeats=2), tmp_path)
    run(helped(repeats=3), tmp_path, pilot=21)
    assert len(own(trials(tmp_path))) == 21
    assert [each["repeat"] for each in reported(tmp_path)["learning"]["streams"]] == [1, 2]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(1, 4), max_size=12), st.integers(0, 12))
def test_a_prefix_of_whole_streams_is_the_longest_that_splits_none(streams, length):
    length = min(length, len(streams))
    whole = [n for n in range(length + 1) if not set(streams[:n]) & set(streams[n:])]
    assert whole_streams(np.array(streams, np.intp), length) == max(whole)


def test_a_streams_luck_gives_false_verdicts_by_case_and_not_over_streams():
    random = np.random.default_rng(0)
    studies = [simulated(random, gain=0, luck=0.1) for _ in range(400)]

    def false(**how):
        return sum(interval_and_verdict(each, **how)[1] != "unclear" for each in studies)

    assert false() <= 20 < 60 <= false(by_case=True)


@pytest.mark.parametrize("make", [study, trained])
def test_a_plan_covers_learning_and_a_pilot_forecasts_it(tmp_path, make):
    config = make(
        memory={"plugin": "dc-cu"},
        repeats=4,
        model={"plugin": "scripted", "replies": ["Action: open 9"]},
        others={"equal": {"match": "bank"}},
    )
    config["environments"]["doors"] |= {"rooms": 40, "cases": "8-27"}
    file, out = save(config, tmp_path), tmp_path / "run"
    run(config, out, pilot=11)
    plan = json.loads(vrl("plan", file, "--out", out, "--format", "json").stdout)
    assert (plan["streams"], plan["conditions"]["bank"]["memory"]) == (4, "dc-cu")
    assert "in each of 4 streams" in vrl("plan", file).stdout or make is study
    run(config, out)
    used = sum(
        each["usage"]["input_tokens"] + each["usage"]["output_tokens"] for each in calls(out)
    )
    assert 0.8 < plan["expected_tokens"] / used < 1.2
    assert plan["most"]["calls"] >= len(calls(out))


def test_one_stream_can_detect_nothing(tmp_path):
    said = vrl("plan", save(study("recent", rooms=200, repeats=1), tmp_path)).stdout
    assert "can detect no gain" in said
    assert "out of reach with 1 stream" in said
