import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.loopback import Answer, Loopback
from tests.models.hosted import both, prompt, started
from vrl_plugins_models.hosted.cuts import fewest_tokens
from vrl_plugins_models.openai import OpenAI

SENTENCE = "You open the drawer and find nothing useful inside. "


async def stop_reasons(backend, answer, repeats):
    with Loopback(answer) as server:
        async with started(backend, base_url=server.url) as model:
            return [(await model.generate(prompt("", SENTENCE * n))).stop_reason for n in repeats]


def cutting_at(size):
    return lambda request: Answer("OK", input_tokens=min(size, len(request.text) // 4))


@both
@pytest.mark.parametrize("size", [2048, 4095])
async def test_a_count_stuck_at_a_context_size_is_a_cut(backend, size):
    assert await stop_reasons(backend, cutting_at(size), [1000, 100]) == ["prompt_cut", "end"]


async def test_any_low_count_is_a_cut_once_the_server_has_shown_that_it_counts():
    reasons = await stop_reasons(OpenAI, cutting_at(300), [5, 10, 100])
    assert reasons == ["end", "end", "prompt_cut"]


@pytest.mark.parametrize(
    "answer",
    [
        *(Answer("OK", input_tokens=count) for count in (1, 10, 100, 1000)),
        Answer("OK", usage=False),
        lambda request: Answer("OK", input_tokens=len(request.text.split())),
        lambda request: Answer("OK", input_tokens=512, cached_tokens=len(request.text) // 4),
    ],
)
async def test_placeholders_estimates_and_cache_hits_are_no_cut(answer):
    assert set(await stop_reasons(OpenAI, answer, [5, 10, 100, 1000, 2000])) == {"end"}


@pytest.mark.parametrize("filler", [" ", "\n", "-", "=", "_", ". ", "| "])
def test_padding_that_tokenizers_squeeze_counts_for_nothing(filler):
    assert fewest_tokens([filler * 10_000]) == 0


@given(st.lists(st.text(max_size=24)), st.text(" \n\t", min_size=1))
def test_a_tokenizer_that_knows_every_word_stays_above_the_bound(words, gap):
    text = gap.join(words)
    assert fewest_tokens([text]) <= min(len(text.split()), len(text) // 4)
