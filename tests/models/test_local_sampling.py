import asyncio
import itertools
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.models.tiny_models import Reference, ask, running, save, torch
from vrl_core import Message, Request, Usage
from vrl_plugins_models.local.packed import ARCHITECTURES, packs
from vrl_plugins_models.local.prefixes import BLOCK, Prefixes

SLIDING = {"sliding_window": 16}
MIXED = {"layer_types": ["sliding_attention", "full_attention"], "use_sliding_window": True}
OVERRIDES = {
    "gemma3_text": SLIDING | MIXED | {"head_dim": 16},
    "mistral": SLIDING,
    "phi3": SLIDING,
    "qwen2": SLIDING | MIXED,
    "qwen3": SLIDING | MIXED | {"head_dim": 16},
    "smollm3": SLIDING | MIXED,
    "lfm2": {"layer_types": ["conv", "full_attention"]},
}
OPENING = "Rules that every prompt shares, and that are longer than a window. "


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save(tmp_path_factory.mktemp("tiny"))


@pytest.mark.parametrize("architecture", [*sorted(ARCHITECTURES), "gpt_neox", "lfm2"])
async def test_batched_and_cached_answers_equal_those_of_transformers(tmp_path, architecture):
    reference = Reference(save(tmp_path, architecture, **OVERRIDES.get(architecture, {})))
    assert packs(reference.model.config) == (architecture in ARCHITECTURES)
    prompts = [OPENING + tail for tail in ("a", "something else", "long " * 60, "a")]
    choices = tuple(map("".join, itertools.product("abc", "de", "fg")))
    async with running(tmp_path, temperature=0) as model:
        requests = [ask(p, max_tokens=12, choices=c) for p in prompts for c in (None, choices)]
        replies = await asyncio.gather(*map(model.generate, requests))
    assert [r.text for r in replies[::2]] == [reference.greedy(p, 12) for p in prompts]
    likeliest = [choices[reference.likelihoods(p, choices).argmax()] for p in prompts]
    assert [r.text for r in replies[1::2]] == likeliest


@pytest.mark.parametrize("temperature", [1.0, 2.0])
async def test_choices_are_drawn_in_proportion_to_their_likelihood(tmp_path, temperature):
    save(tmp_path, initializer_range=0.15)
    choices, draws = ("ab", "ac", "bd", "xy", "abc"), 500
    expected = (Reference(tmp_path).likelihoods("?", choices) / temperature).softmax(0).tolist()
    async with running(tmp_path, temperature=temperature) as model:
        requests = [ask("?", choices=choices, seed=seed) for seed in range(draws)]
        counts = Counter(r.text for r in await asyncio.gather(*map(model.generate, requests)))
    assert sorted(expected)[-2] > 0.1
    assert [counts[choice] / draws for choice in choices] == pytest.approx(expected, abs=0.06)


async def test_the_likeliest_of_hundreds_of_choices_is_found(folder):
    choices = tuple(f"click {number:03}" for number in range(300))
    likeliest = choices[Reference(folder).likelihoods("?", choices).argmax()]
    async with running(folder, temperature=0) as model:
        assert (await model.generate(ask("?", choices=choices))).text == likeliest


@pytest.mark.parametrize("choices", [("only",), ("",), ("", ""), ("<|end|>",), ("é 中\n\ud83d",)])
async def test_a_choice_comes_back_as_it_was_given(folder, choices):
    async with running(folder) as model:
        assert (await model.generate(ask("?", choices=choices))).text == choices[0]


async def test_replies_depend_on_the_seed_and_not_on_the_batch(folder):
    requests = [
        ask(OPENING + "x" * (seed % 3), max_tokens=20, seed=seed, choices=choices)
        for seed in range(9)
        for choices in (None, ("up", "on", "in"))
    ]
    async with running(folder, batch=1, memory_gb=1e-9) as model:
        alone = [(await model.generate(request)).text for request in requests]
    async with running(folder) as model:
        together = await asyncio.gather(*map(model.generate, reversed(requests)))
    assert [reply.text for reply in reversed(together)] == alone
    assert len(set(alone[::2])) == 9


async def test_usage_is_exact_and_counts_the_reused_prefix(folder):
    length = len(Reference(folder).prompt(OPENING))
    async with running(folder) as model:
        written = await model.generate(ask(OPENING, max_tokens=5))
        chosen = await model.generate(ask(OPENING, choices=("abc", "xyz")))
    assert (written.usage, written.stop_reason) == (Usage(length, 5), "length")
    assert chosen.usage == Usage(length, 4, cached_tokens=(length - 1) // BLOCK * BLOCK)


async def test_calls_that_arrive_together_read_their_prefix_once(folder):
    async with running(folder) as model:
        requests = [ask(OPENING * 8 + str(n), max_tokens=3) for n in range(6)]
        replies = await asyncio.gather(*map(model.generate, requests))
    assert all(reply.usage.cached_tokens >= len(OPENING) * 8 - BLOCK for reply in replies[1:])


async def test_the_option_caps_writers_and_leaves_choices_whole(folder):
    async with running(folder, max_tokens=3) as model:
        assert model.output_limit(ask("?", max_tokens=4096)) == 3
        assert (await model.generate(ask("?", max_tokens=4096))).usage.output_tokens == 3
        assert (await model.generate(ask("?", max_tokens=2))).usage.output_tokens == 2
        assert (await model.generate(ask("?", choices=("a long choice",)))).text == "a long choice"


async def test_a_reply_ends_at_the_end_of_its_turn(folder):
    async with running(folder, temperature=100) as model:
        reply = await model.generate(ask("?", max_tokens=1000, seed=1))
    assert reply.stop_reason == "end"
    assert reply.usage.output_tokens < 1000
    assert "<|end|>" not in reply.text


async def test_a_prompt_that_does_not_fit_is_an_overflow(folder):
    frame = len(Reference(folder).prompt(""))
    async with running(folder, context=100) as model:
        last = await model.generate(ask("x" * (99 - frame)))
        assert (last.stop_reason, last.usage.output_tokens) == ("length", 1)
        for request in (
            ask("x" * (100 - frame)),
            ask("x" * 50_000_000),
            ask("x", choices=("y", "z" * 100)),
        ):
            reply = await model.generate(request)
            assert (reply.text, reply.stop_reason, reply.usage) == ("", "overflow", Usage(0, 0))


async def test_a_control_token_in_a_page_stays_text(folder):
    frame = len(Reference(folder).prompt(""))
    async with running(folder) as model:
        reply = await model.generate(ask("<|end|>", max_tokens=1))
    assert reply.usage.input_tokens >= frame + len("<|end|>")


NO_SYSTEM = (
    "{% for m in messages %}{% if m.role == 'system' %}{{ raise_exception('no') }}{% endif %}"
    "{{ m.content }}<|end|>{% endfor %}"
)


@pytest.mark.parametrize("template", [NO_SYSTEM, None])
async def test_a_model_with_no_system_role_still_gets_the_system_message(tmp_path, template):
    request = Request((Message("system", "rules"), Message("user", "task")), choices=("a", "b"))
    async with running(save(tmp_path, template=template)) as model:
        reply = await model.generate(request)
    assert reply.usage.input_tokens == len("rules\n\ntask") + 1


async def test_a_cancelled_call_gives_way_at_once(tmp_path):
    save(tmp_path, max_position_embeddings=1_000_000)
    async with running(tmp_path, batch=1, max_tokens=900_000, temperature=0) as model:
        endless = asyncio.create_task(model.generate(ask("?", max_tokens=900_000)))
        queued = asyncio.create_task(model.generate(ask("?", choices=("a",))))
        await asyncio.sleep(0.2)  # it returns because the event loop is free
        assert not endless.done()
        assert not queued.done()
        endless.cancel()
        assert (await asyncio.wait_for(queued, 60)).text == "a"


async def test_calls_that_keep_passing_their_deadline_still_finish_unchanged(folder):
    requests = [ask(f"{OPENING}{n}", max_tokens=150, seed=n) for n in range(4)]
    attempts = Counter()

    async def insist(model, request):
        while attempts[request] < 5000:
            attempts[request] += 1
            try:
                return await asyncio.wait_for(model.generate(request), 0.02)
            except TimeoutError:
                continue
        raise AssertionError("no progress")

    async with running(folder, batch=1) as model:
        hurried = await asyncio.gather(*(insist(model, request) for request in requests))
        calm = await asyncio.gather(*map(model.generate, requests))
    assert attempts.total() > len(requests)
    assert [(r.text, r.usage.output_tokens) for r in hurried] == [
        (r.text, r.usage.output_tokens) for r in calm
    ]


@settings(max_examples=50)
@given(
    texts=st.lists(st.lists(st.sampled_from([[0] * 5, [1] * 7]), min_size=1, max_size=9)),
    blocks=st.integers(0, 12),
)
def test_prefixes_stay_within_their_limit_and_recall_only_what_was_kept(texts, blocks):
    prefixes = Prefixes(limit=blocks * BLOCK * 8)
    for pieces in texts:
        tokens = list(itertools.chain(*pieces))
        states = torch.tensor([[hash(tuple(tokens[: end + 1]))] for end in range(len(tokens))])
        recalled = torch.zeros_like(states)
        known = prefixes.recall(tokens, recalled)
        assert recalled[:known].equal(states[:known])
        prefixes.keep(tokens, states)
        assert prefixes.size <= prefixes.limit
        assert prefixes.recall(tokens, recalled) == min(blocks, len(tokens) // BLOCK) * BLOCK
