"""plan, doctor, verify, export and show."""

import contextlib
import json
import sqlite3

import pytest

from tests.loopback import Answer, Error, Loopback
from tests.studies import calls, guess, run, save, served_by, study, vrl

CONDITIONS = {"retry": {}, "reflexion": {}, "ace": {}}
SECOND = "pair = 1 AND arm = 'reflexion' AND trial = 2"


@pytest.fixture
def stored(tmp_path):
    model = {"plugin": "scripted", "replies": ["Thought: \x1b[2J\nAction: open 1"]}
    run(study(CONDITIONS, model=model), tmp_path / "run")
    return tmp_path / "run"


def edited(old, new):
    return (
        f"UPDATE blobs SET content = replace(content, '{old}', '{new}')"
        f" WHERE id = (SELECT detail FROM trials WHERE {SECOND})"
    )


def test_verify_passes_on_a_good_run(stored):
    result = vrl("verify", stored)
    assert result.exit_code == 0
    assert f"Replayed {len(vrl('export', stored).output.splitlines())} trials" in result.output


@pytest.mark.parametrize(
    "tampering",
    [
        edited("bare wall", "rare wall"),
        edited("open 1", "open 3"),
        edited('"ended"', '"success"'),
        edited("After trial", "Later trial"),
        edited("You see", "You saw"),
        f"UPDATE trials SET ending = 'success' WHERE {SECOND}",
        f"DELETE FROM trials WHERE {SECOND}",
        f"DELETE FROM calls WHERE {SECOND}",
        "UPDATE arms SET first_success = 2 WHERE pair = 1 AND condition = 'reflexion'",
    ],
)
def test_verify_names_the_trial_that_was_tampered_with(stored, tampering):
    with contextlib.closing(sqlite3.connect(stored / "run.sqlite")) as db:
        db.executescript(tampering)
    result = vrl("verify", stored)
    assert result.exit_code == 1
    *problems, _ = result.output.splitlines()
    assert all("case 0, repeat 1, condition reflexion, trial " in line for line in problems)
    assert "trial 2:" in problems[0]


def test_verify_runs_a_strangers_environment_only_when_given_its_study(tmp_path, monkeypatch):
    (tmp_path / "own.py").write_text("from vrl_core.testing import Doors\nclass Own(Doors): pass")
    path = save(study(environment={"plugin": "own.py:Own", "rooms": 2}), tmp_path)
    out = run(path, tmp_path / "run")
    assert vrl("verify", out.path).exit_code == 0
    monkeypatch.setenv("VRL_CACHE", str(tmp_path / "another user"))
    assert "--study" in vrl("verify", out.path).stderr
    assert vrl("verify", out.path, "--study", path).exit_code == 0


def test_export_gives_the_documented_fields(stored):
    first, second, *_ = map(json.loads, vrl("export", stored).output.splitlines())
    assert (
        first.items()
        >= {"environment": "doors", "model": "m", "condition": None, "case": "0"}.items()
    )
    assert (first["shared_by"], first["repeat"], first["trial"]) == (list(CONDITIONS), 1, 1)
    assert (second["condition"], second["success"], second["reward"]) == ("retry", False, 0)
    assert second["steps"][0]["observation"] == "Behind it is a bare wall."
    lines = [json.loads(line) for line in vrl("export", stored, "--calls").output.splitlines()]
    assert {line["role"] for line in lines} == {"actor", "writer"}
    assert all(line["usage"]["input_tokens"] for line in lines)


def test_show_tells_the_case_and_keeps_escapes_out_of_the_terminal(stored):
    shown = vrl("show", stored, "0").output
    assert "Trial 1, shared by retry, reflexion, ace" in shown
    assert "Guidance:" in shown
    assert "\\x1b[2J" in shown
    assert vrl("show", stored, "00").exit_code == 2


def test_the_plan_bounds_what_the_worst_run_costs_and_makes_no_call(tmp_path):
    def wordy(request):
        return Answer("Thought: " + "word " * 150 + "\nAction: look", output_tokens=request.limit)

    with Loopback(wordy) as server:
        model = served_by(server, price={"input": 1, "output": 5})
        path = save(study(CONDITIONS, model=model), tmp_path)
        plan = json.loads(vrl("plan", path, "--format", "json").output)
        assert not server.count
        made = calls(run(path, tmp_path / "run"))
    assert plan["most"]["calls"] == len(made)
    assert plan["most"]["cost_usd"] >= sum(call["usage"]["cost_usd"] for call in made)
    assert sorted(pair["ordinal"] for pair in plan["manifest"]) == [0, 1, 2, 3]
    assert plan["manifest"][0].keys() >= {"suite", "task", "state", "seed", "budget", "methods"}


def test_more_cases_detect_a_smaller_effect(tmp_path):
    def effect(rooms):
        path = save(study(CONDITIONS, environment={"rooms": rooms}), tmp_path)
        return json.loads(vrl("plan", path, "--format", "json").output)["settings"][0][
            "smallest_effect"
        ]

    assert effect(1000) < effect(100) < 0.5


@pytest.mark.parametrize(
    ("temperature", "environment", "warned"),
    [
        (0, {}, True),
        (0.7, {}, False),
        (0, {"plugin": "miniwob", "families": ["click-button"]}, False),
    ],
)
def test_the_plan_points_out_a_baseline_that_cannot_vary(
    tmp_path, temperature, environment, warned
):
    model = {"plugin": "openai", "model": "gpt-5.4-nano", "temperature": temperature}
    result = vrl("plan", save(study(model=model, environment=environment), tmp_path))
    assert result.exit_code == 0
    assert ("retry cannot vary" in result.output) == warned


def test_doctor_asks_the_server_a_few_questions_and_plays_one_case(tmp_path):
    with Loopback(guess) as server:
        path = save(study(CONDITIONS, model=served_by(server)), tmp_path)
        result = vrl("doctor", path)
        assert (result.exit_code, server.count) == (0, 6)
        assert "1 of 1 actions valid" in result.output
        server.answer = Error(401, "Bad key.")
        result = vrl("doctor", path)
        assert (result.exit_code, server.count) == (1, 7)
        assert "Bad key." in result.output
    assert not (tmp_path / "runs").exists()


def test_doctor_quotes_an_invalid_action_and_the_answer_to_it(tmp_path):
    config = study(model={"plugin": "scripted", "replies": ["Action: open 99"]})
    output = vrl("doctor", save(config, tmp_path)).output
    assert "The first was 'open 99', and the answer to it was '" in output


@pytest.mark.parametrize("limit", [4, 5])
def test_a_plan_says_if_the_limit_asks_for_more_cases_than_there_are(tmp_path, limit):
    planned = study({"retry": {}}, environment={"rooms": 4, "limit": limit})
    result = vrl("plan", save(planned, tmp_path))
    assert ("but it has only 4 cases" in result.output) == (limit > 4)
