import math
import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vrl_plugins_envs.webshop import indexer, search
from vrl_plugins_envs.webshop.analyzer import terms

WORDS = [f"w{rank}" for rank in range(400)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The Men's Shoes", "men shoe"),
        ("3.4 fl.oz, 1,000 60x40cm", "3.4 fl.oz 1,000 60x40cm"),
        ("size:7 material:cotton x-large", "size 7 material:cotton x larg"),
        ("wi_fi __ _x_", "wi_fi _x_"),
        ("acme® ★ ❤️ 👍🏻 ❤🏻 👨‍💼 🇺🇸 #️⃣", "acm ® ★ ❤️ 👍🏻 ❤ 🏻 👨‍💼 🇺🇸 #️⃣"),
        ("纯棉 カーテン café", "纯 棉 カーテン café"),
        ("x" * 300, "x" * 255 + " " + "x" * 45),
        ("possibly analogies us is", "possibl analog us"),
        (
            "caresses ponies feed agreed hopping filing falling",
            "caress poni feed agre hop file fall",
        ),
        ("relational adoption onion controlling sky happy", "relat adopt onion control sky happi"),
    ],
)
def test_text_becomes_lucenes_terms(text, expected):
    assert terms(text) == expected.split()


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Documents by name, of many lengths and with copies, indexed in several batches."""
    rng, folder = random.Random(0), tmp_path_factory.mktemp("index")
    weights = [1 / rank for rank in range(1, len(WORDS) + 1)]
    texts = [rng.choices(WORDS, weights, k=rng.randrange(120)) for _ in range(1500)]
    texts += [texts[7]] * 80
    documents = dict(zip(map(str, rng.sample(range(10**6), len(texts))), texts, strict=True))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(indexer, "BATCH", 79)
        writer = indexer.Indexer()
        for name, words in documents.items():
            writer.add(name, " ".join(words))
        writer.save(folder)
    return {name: Counter(words) for name, words in documents.items()}, search.Searcher(folder)


def plain_bm25(documents, query):
    filled = {name: words for name, words in documents.items() if words}
    average = sum(words.total() for words in filled.values()) / len(filled)
    scores = Counter()
    for term in query:
        having = [name for name, words in filled.items() if term in words]
        idf = math.log(1 + (len(filled) - len(having) + 0.5) / (len(having) + 0.5))
        for name in having:
            length, count = filled[name].total(), filled[name][term]
            if length > 24:
                length -= (length - 24) % 2 ** max((length - 24).bit_length() - 4, 0)
            scores[name] += idf * count / (count + 0.9 * (0.6 + 0.4 * length / average))
    return scores


queries = st.lists(st.sampled_from([*WORDS[:10] * 20, *WORDS, "unknown"]), max_size=20)


@given(query=queries)
def test_the_ranking_is_bm25_with_rounded_lengths(corpus, query):
    documents, searcher = corpus
    scores, names = plain_bm25(documents, query), list(documents)
    found = [scores[names[hit]] for hit in searcher.search(" ".join(query))]
    assert found == pytest.approx(sorted(scores.values(), reverse=True)[:50], abs=1e-4)


def test_ties_go_to_the_first_name(corpus):
    documents, searcher = corpus
    names = list(documents)
    copied = documents[names[7]]
    found = [names[hit] for hit in searcher.search(" ".join(copied.elements()))]
    assert found == sorted(name for name in names if documents[name] == copied)[:50]


@given(query=queries)
def test_pruning_changes_no_result(corpus, query):
    _, searcher = corpus
    everything = searcher.search(" ".join(query))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "PRUNE_FROM", 1)
        assert searcher.search(" ".join(query)) == everything
