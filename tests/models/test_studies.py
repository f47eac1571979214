"""Whole studies through the real SDKs."""

import logging
import zlib

import pytest

import vrl_core
from tests.loopback import FAULTS, Answer, Error, Faults, Loopback, Raw
from tests.models.hosted import KEY
from tests.models.vault import exported, write_study
from tests.studies import vrl

PAPER = ("retry", "reflexion", "dc-cu", "ace", "vex2")
both = pytest.mark.parametrize("plugin", ["openai", "anthropic"])


def table(plugin, server, more=""):
    return f"plugin = '{plugin}'\nmodel = 'm'\nbase_url = '{server.url}'\n{more}"


def guess(request):
    """It depends on every byte of the prompt, so any difference between runs spreads."""
    number = zlib.crc32(request.text.encode())
    return f"Thought: Guess {number}.\nAction: try {number % 4}"


def results(run):
    trials = [{k: v for k, v in row.items() if k != "seconds"} for row in exported(run)]
    return sorted(trials, key=lambda row: (row["case"], row["condition"] or "", row["trial"]))


@both
def test_a_study_with_three_calls_in_ten_failing_equals_a_clean_one(tmp_path, plugin):
    limits = "call_seconds = 2\nbackoff_seconds = 0.005"
    servers = {}
    for name, rate in (("clean", 0), ("faulty", 0.3)):
        with Loopback(guess, faults=Faults(rate)) as servers[name]:
            model = table(plugin, servers[name])
            study = write_study(
                tmp_path / name, model, conditions=PAPER, limits=limits if rate else ""
            )
            assert vrl_core.run(study, tmp_path / name / "run", progress=False).complete
    clean = results(tmp_path / "clean" / "run")
    assert {(row["trial"] > 1, row["success"]) for row in clean} >= {(True, True), (True, False)}
    assert results(tmp_path / "faulty" / "run") == clean
    assert {request.fault for request in servers["faulty"].requests} == {None, *FAULTS}


def echo(request):
    """Hands the key back in every place that a response has."""
    key = request.headers["authorization"]
    if "Open vault 3." in request.text:
        return Error(400, f"prompt is too long, {key}")
    return Answer(f"Thought: I am {key}.\nAction: try 1", reasoning=f"They are {key}.")


@both
def test_an_echoed_key_is_never_shown_or_stored(tmp_path, caplog, plugin):
    caplog.set_level(logging.DEBUG)
    run, shown = tmp_path / "run", []
    halts = [Error(401, f"Bad key {KEY}"), Raw(f"<p>{KEY}</p>", 502, "text/html", {"x-key": KEY})]
    for answer, status in zip([*halts, echo], (1, 1, 0), strict=True):
        with Loopback(answer) as server:
            model = table(plugin, server, "api_key_env = 'TEST_KEY'")
            study = write_study(
                tmp_path,
                model,
                environment="count = 4",
                conditions=PAPER[:2],
                limits="backoff_seconds = 0.001",
            )
            shown.append(vrl("run", study, "--out", run))
        assert shown[-1].exit_code == status, shown[-1].output
        assert "[key]" in shown[-1].output or answer is echo
        assert not any(KEY.encode() in file.read_bytes() for file in run.iterdir())
    shown += [vrl("export", run), vrl("export", run, "--calls"), vrl("show", run, "0")]
    assert "I am Bearer [key]." in shown[-1].stdout
    assert not any(KEY[:12] in text for text in [caplog.text, *(each.output for each in shown)])
    assert not any(KEY in request.text for request in server.requests)


def test_each_server_of_a_study_sees_its_own_key_alone(tmp_path, monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, "private")
    with Loopback(guess) as named, Loopback(guess) as keyless:
        models = "\n".join(
            [
                table("openai", named, "api_key_env = 'TEST_KEY'"),
                f"[models.open]\n{table('openai', keyless)}",
                f"[models.claude]\n{table('anthropic', keyless)}",
            ]
        )
        assert vrl_core.run(write_study(tmp_path, models), progress=False).complete
    assert {r.headers["authorization"] for r in named.requests} == {f"Bearer {KEY}"}
    assert {r.api for r in keyless.requests} == {"openai", "anthropic"}
    assert not any("private" in str(r.headers) or KEY in str(r.headers) for r in keyless.requests)


@both
def test_an_empty_balance_stops_the_study_and_a_new_port_resumes_it(tmp_path, plugin):
    def until_broke(request):
        return guess(request) if first.count <= 5 else Error(429, "No.", "insufficient_quota")

    with Loopback(until_broke) as first:
        study = write_study(tmp_path, table(plugin, first), limits="concurrency = 1")
        assert "out of credit" in vrl_core.run(study, progress=False).stopped
    with Loopback(guess) as second:
        study = write_study(tmp_path, table(plugin, second, "api_key_env = 'TEST_KEY'"))
        assert vrl_core.run(study, progress=False).complete
    assert first.count == 6
    assert not {r.text for r in first.answered} & {r.text for r in second.answered}


def test_a_missing_key_is_named_before_anything_runs(tmp_path):
    study = write_study(tmp_path, "plugin = 'anthropic'\nmodel = 'claude-haiku-4-5'")
    with pytest.raises(vrl_core.ConfigError, match=r"models\.m: .*ANTHROPIC_API_KEY is not set"):
        vrl_core.run(study)


def test_each_turn_of_claude_starts_with_all_that_the_turn_before_had_cached(tmp_path):
    with Loopback("Action: try 3") as server:
        study = write_study(tmp_path, table("anthropic", server), environment="count = 1")
        vrl_core.run(study, progress=False)
    for first, second in zip(server.requests[::2], server.requests[1::2], strict=True):
        assert "cache_control" in first.body["messages"][-1]["content"][0]
        assert second.messages[: len(first.messages)] == first.messages
    (system,) = {str(request.body["system"]) for request in server.requests}
    assert "cache_control" in system
