"""`ctx.embed` is a call like any other."""

import math

import pytest

from tests.loopback import Error, Loopback, embedding_of
from tests.streams.studies import own, study
from tests.studies import calls, run, save, served_by, trials, vrl
from vrl_core import CrossTaskMemory
from vrl_plugins_models.local import Local


class Embedding(CrossTaskMemory):
    async def recall(self, task, ctx):
        vectors = await ctx.embed([task, *map(str, range(99))])
        return f"{len(vectors)} {math.dist(vectors[0], embedding_of(task)) < 1e-3}"


def test_embeddings_are_batched_priced_retried_and_stored_compactly(tmp_path):
    faults = [Error(503)]
    with Loopback(lambda _: faults.pop() if faults else "") as server:
        embedder = served_by(server, price={"input": 1, "output": 0})
        config = study(Embedding, rooms=2, repeats=1, learning={"embedder": embedder})
        config["conditions"]["bank"]["blank"] = True
        assert run(config, tmp_path / "run").complete
    assert {each["guidance"] for each in own(trials(tmp_path / "run"))} == {"100 True"}
    embedded = [each for each in calls(tmp_path / "run") if each["role"] == "embedder"]
    assert [len(each["messages"]) for each in embedded] == [96, 4, 96, 4]
    assert all(each["usage"]["cost_usd"] > 0 for each in embedded)


def test_a_server_that_cannot_embed_stops_the_study_and_the_doctor_says_so(tmp_path):
    with Loopback(lambda _: Error(404, "no such model")) as server:
        config = study("nearest", learning={"embedder": served_by(server), "feedback": "none"})
        result = run(config, tmp_path / "run")
        checked = vrl("doctor", save(config, tmp_path))
    assert "learning.embedder" in result.stopped
    assert not result.errors
    assert "FAILED" in next(line for line in checked.stdout.splitlines() if "embedder" in line)


async def test_the_local_embedder_gives_the_published_similarities():
    pytest.importorskip("torch")
    texts = [
        "The weather is lovely today.",
        "It's so sunny outside!",
        "He drove to the stadium.",
    ]
    model = Local(threads=1)
    try:
        first, second, third = (await model.embed([*texts, "word " * 2000, ""])).vectors[:3]
        assert (await model.embed(texts[1:2])).vectors == (second,)
    finally:
        await model.close()
    similarities = [sum(map(float.__mul__, first, other)) for other in (first, second, third)]
    assert similarities == pytest.approx([1, 0.666, 0.1046], abs=2e-3)  # from its makers' docs
