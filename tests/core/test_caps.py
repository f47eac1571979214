import asyncio
import contextlib
import datetime
import time
from collections import Counter
from types import SimpleNamespace

import attrs
import genai_prices
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.loopback import Answer, Loopback, Raw
from tests.studies import calls, guess, run, served_by, study, trials
from vrl_core import Case, ConfigError, Message, Request, Usage, report
from vrl_core.runtime.calls.prices import tariff_of
from vrl_core.runtime.calls.reservations import Reservations
from vrl_core.runtime.study.keys import Price
from vrl_core.testing import Doors
from vrl_plugins_models.openai import OpenAI

PRICE = {"input": 1.0, "output": 10.0}


def at_the_limit(request):
    """The dearest answer that a provider could bill."""
    return Answer(guess(request), input_tokens=len(request.text), output_tokens=request.limit)


def billed(server, cap):
    read, written = map(sum, zip(*(r.answer.tokens(r) for r in server.answered), strict=True))
    return read + written if cap == "tokens" else (read + 10 * written) / 1e6


@pytest.mark.parametrize(
    ("cap", "most"), [pytest.param("tokens", 1_500_000, marks=pytest.mark.slow), ("cost_usd", 3.0)]
)
def test_a_cap_holds_at_concurrency_256_and_raising_it_finishes_the_study(tmp_path, cap, most):
    async def answer(request):
        while server.count > 140 and server.peak_in_flight < 16:
            await asyncio.sleep(0.01)
        return at_the_limit(request)

    with Loopback(answer, latency=0.02) as server:

        def attempt(limit):
            model = served_by(server, max_tokens=200, price=PRICE)
            limits = {"concurrency": 256, cap: limit}
            conditions = {"retry": {}, "reflexion": {}}
            config = study(conditions, model=model, environment={"rooms": 400}, limits=limits)
            return run(config, tmp_path)

        for _ in ("the run", "its resume"):
            result = attempt(most)
            assert not result.complete
            assert f"limits.{cap}" in result.stopped
            assert 0.98 * most < billed(server, cap) <= most
        assert attempt(most * 100).complete
        assert len(calls(tmp_path)) == server.count


@pytest.mark.parametrize("reply", [Answer("Action: look", usage=False), Raw('{"cut')])
def test_a_call_of_unknown_usage_keeps_its_reservation_across_resumes(tmp_path, reply):
    with Loopback(reply) as server:
        config = study(model=served_by(server, max_tokens=10_000), limits={"tokens": 35_000})
        for _ in ("the run", "its resume"):
            assert "limits.tokens" in run(config, tmp_path).stopped
            assert server.count == 3


def test_the_study_waits_for_calls_in_flight_to_free_room(tmp_path):
    with Loopback(guess, latency=0.01) as server:
        config = study(model=served_by(server, max_tokens=10_000), limits={"tokens": 20_000})
        assert run(config, tmp_path).complete
        assert server.peak_in_flight == 1


def test_a_study_stopped_by_its_cap_holds_complete_pairs_across_families(tmp_path):
    class Families(Doors):
        def cases(self):
            return [Case(str(room), f"family {room // 50}") for room in range(400)]

    conditions = {"retry": {}, "reflexion": {}, "vex2": {}}
    limits = {"tokens": 200_000, "concurrency": 256}
    model = {"plugin": "scripted", "seconds": 0.002}
    run(study(conditions, model=model, environment={"plugin": Families}, limits=limits), tmp_path)
    begun = {line["case"]: line["family"] for line in trials(tmp_path)}
    assert report(tmp_path)["settings"][0]["analysed"] >= max(20, len(begun) - 2)
    spread = Counter(begun.values())
    assert len(spread) == 8
    assert max(spread.values()) - min(spread.values()) <= 1


def test_a_dollar_cap_on_an_unpriced_model_is_refused(tmp_path):
    with (
        Loopback(guess) as server,
        pytest.raises(ConfigError, match=r"models\.m: its price is unk"),
    ):
        run(study(model=served_by(server), limits={"cost_usd": 5}), tmp_path)
    assert not server.count


def test_a_price_given_later_counts_the_earlier_calls_against_the_cap(tmp_path):
    with Loopback(at_the_limit) as server:
        run(study(model=served_by(server, max_tokens=200)), tmp_path)
        assert {call["usage"]["cost_usd"] for call in calls(tmp_path)} == {None}
        spent, seen = billed(server, "cost_usd"), server.count
        model = served_by(server, max_tokens=200, price=PRICE)
        config = study(model=model, environment={"rooms": 9}, limits={"cost_usd": spent})
        assert "limits.cost_usd" in run(config, tmp_path).stopped
        assert server.count == seen
    assert sum(call["usage"]["cost_usd"] for call in calls(tmp_path)) == pytest.approx(spent)


def test_prices_come_from_the_table_unless_the_config_gives_them():
    usage, now = Usage(1_000_000, 1_000_000, cached_tokens=500_000), time.time()
    model = OpenAI(model="gpt-5.4-nano")
    listed = tariff_of(model, None)
    assert 0 < listed.cost(usage, now) < listed.cost(Usage(1_000_000, 1_000_000), now)
    assert listed.most(1_000_000, 1_000_000, now) >= listed.cost(Usage(1_000_000, 1_000_000), now)
    assert tariff_of(model, Price(2, 8, cached=1)).cost(usage, now) == 1 + 0.5 + 8


@given(
    st.sampled_from(
        [
            ("openai", "gpt-5.4"),
            ("anthropic", "claude-sonnet-4-5"),
            ("deepseek", "deepseek-v4-flash"),
        ]
    ),
    st.integers(0, 600_000) | st.integers(199_990, 200_010),
    st.integers(0, 9000),
    st.integers(0, 86_400),
)
def test_a_cost_is_the_tables_own_in_every_tier_and_hour(priced_as, read, written, second):
    when = datetime.datetime(2027, 1, 1, tzinfo=datetime.UTC) + datetime.timedelta(seconds=second)
    tokens = {"input_tokens": read, "output_tokens": written, "cache_write_tokens": read // 4}
    usage = genai_prices.Usage(**tokens, cache_read_tokens=read // 2)
    provider, name = priced_as
    theirs = genai_prices.calc_price(
        usage, name, provider_id=provider, genai_request_timestamp=when
    )
    tariff = tariff_of(SimpleNamespace(free=False, priced_as=priced_as), None)
    ours = tariff.cost(Usage(**tokens, cached_tokens=read // 2), when.timestamp())
    assert ours == pytest.approx(float(theirs.total_price))
    assert ours <= tariff.most(read, written, when.timestamp()) + 1e-12


def test_a_matched_arm_carries_on_until_it_has_spent_as_much(tmp_path):
    model = {"plugin": "scripted", "replies": ["Action: open 9"]}
    conditions = {"retry": {}, "vex2": {}, "as-much": {"match": "vex2"}}
    config = study(conditions, model=model, environment={"rooms": 1, "steps": 1}, trials=2)
    assert run(config, tmp_path).complete
    spent = {"vex2": [], "as-much": []}
    for call in calls(tmp_path):
        with contextlib.suppress(KeyError):
            spent[call["condition"]].append(
                call["usage"]["input_tokens"] + call["usage"]["output_tokens"]
            )
    assert len(spent["as-much"]) > 2
    assert sum(spent["as-much"][:-1]) < sum(spent["vex2"]) <= sum(spent["as-much"])
    assert "as-much" not in report(tmp_path)["settings"][0]["conditions"]


@pytest.mark.parametrize(("thinking", "exceeded"), [(3000, False), (110_000, True)])
def test_a_server_that_bills_beyond_the_output_limit_is_learnt_from(tmp_path, thinking, exceeded):
    def answer(request):
        return Answer(guess(request), output_tokens=thinking)

    with Loopback(answer, latency=0.02) as server:
        model = served_by(server, max_tokens=100, price=PRICE)
        limits = {"cost_usd": 1, "concurrency": 256}
        config = study(model=model, environment={"rooms": 300}, limits=limits)
        result = run(config, tmp_path)
        spent = billed(server, "cost_usd")
        assert (spent > 1, bool(result.excess)) == (exceeded, exceeded)
        assert spent < 1.25
        assert not exceeded or f"by ${spent - 1:.4f}" in result.excess
        config["limits"]["cost_usd"] = 5
        assert "limits.cost_usd" in run(config, tmp_path).stopped
        assert spent < billed(server, "cost_usd") <= 5


def test_each_rise_in_a_servers_price_raises_the_reservations():
    model = OpenAI(model="stand-in")
    reservations = Reservations(model, tariff_of(model, Price(1, 5)))
    request = Request((Message("user", "Hello"),))
    listed = reservations.bound(request, time.time())
    for times_the_price in (3, 9, 27):
        billed = attrs.evolve(listed, cost_usd=times_the_price * listed.cost_usd)
        bound = reservations.bound(request, time.time())
        for _ in range(5):  # Calls that were in flight together teach the same thing once.
            reservations.learn(bound, billed)
        raised = reservations.bound(request, time.time()).cost_usd
        assert billed.cost_usd <= raised <= 3 * billed.cost_usd
