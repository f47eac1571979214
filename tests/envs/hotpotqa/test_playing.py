import html
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.envs.hotpotqa.questions import play, records, write_questions
from vrl_plugins_envs.hotpotqa import HotPotQA
from vrl_plugins_envs.hotpotqa.environment import EXAMPLES


@pytest.fixture(scope="module")
def hotpot(tmp_path_factory):
    return HotPotQA(data=write_questions(tmp_path_factory.mktemp("hotpot")))


async def seen(hotpot, *actions):
    return [result.observation for result in await play(hotpot, "q-bridge", *actions)]


async def test_search_shows_five_sentences_and_skips_blank_ones(hotpot):
    assert await seen(hotpot, "Search[Ost & Pell]") == [
        "[Ost & Pell] (5 of 6 sentences) Ost & Pell is a firm of engineers. The firm builds "
        "bridges. It also builds piers. It has forty staff. Its archive is public."
    ]


@pytest.mark.parametrize(
    ("query", "title"),
    [
        ("Ost &amp; Pell", "Ost & Pell"),
        (' "kelmar_bridge" ', "Kelmar Bridge"),
        ("cafe severin", "Café Séverin"),
        ("Cafe\u0301 Se\u0301verin", "Café Séverin"),
        ("Pellam", "Pellam (river)"),
        ("Moss Garden", "Moss Garden"),
        ("Moss garden", "Moss garden"),
    ],
)
async def test_a_title_is_found_as_people_type_it(hotpot, query, title):
    assert (await seen(hotpot, f"search [{query}]"))[0].startswith(f"[{title}] (")


async def test_an_ambiguous_title_lists_the_candidates_first(hotpot):
    (miss,) = await seen(hotpot, "Search[Tarn]")
    assert miss.startswith("Could not find [Tarn]. Similar titles: [Tarn (film)], [Tarn (album)]")
    assert miss.count("[") == 6


async def test_similar_titles_are_also_found_by_their_text(hotpot):
    assert "titles: [Tarn (film)]" in (await seen(hotpot, "Search[silent shepherd]"))[0]


async def test_lookup_advances_restarts_and_runs_out(hotpot):
    looks = ["firm", "Firm", "piers", '"firm"', "firm", "firm", "firm"]
    results = await seen(hotpot, "Search[Ost & Pell]", *(f"Lookup[{each}]" for each in looks))
    assert [each[:14] for each in results[1:7]] == [
        f"(Result {place})" for place in ["1 / 3", "2 / 3", "1 / 1", "1 / 3", "2 / 3", "3 / 3"]
    ]
    assert results[6].endswith("The FIRM is based in Durnwick.")
    assert results[7] == "No more results in [Ost & Pell]."


async def test_a_miss_keeps_the_page_and_a_hit_restarts_the_lookup(hotpot):
    hit, look = "Search[Ost & Pell]", "Lookup[firm]"
    results = await seen(hotpot, hit, look, "Search[zzz]", look, hit, look)
    assert results[3].startswith("(Result 2 / 3)")
    assert results[5].startswith("(Result 1 / 3)")


@pytest.mark.parametrize(
    "action", ["", "Durnwick", "Answer[x]", "Search[ ]", "Lookup[firm]", f"Search[{'x' * 301}]"]
)
async def test_a_bad_action_is_feedback(hotpot, action):
    (result,) = await play(hotpot, "q-bridge", action)
    assert (result.valid, result.done) == (False, False)
    assert result.observation.startswith("Invalid action.")


async def test_f1_is_recorded_and_never_shown(hotpot):
    (right,), (near,), (far,), (silent,) = [
        await play(hotpot, "q-cafe", action)
        for action in ["Finish[In year 1871.]", "Finish[1871]", "Finish[never]", "Search[Tarn]"]
    ]
    assert (right.done, right.success, right.reward, right.scores) == (True, True, 1, {"f1": 1})
    assert (near.done, near.success, near.reward, near.scores) == (True, False, 0, {"f1": 0.5})
    assert near.observation == far.observation
    assert silent.scores == {"f1": 0}


async def test_labels_answers_and_paragraph_order_change_nothing_that_is_shown(hotpot, tmp_path):
    other = [
        row | {"answer": "x", "supporting_facts": [], "context": row["context"][::-1]}
        for row in records()
    ]
    actions = ["Search[Tarn]", "Search[?]", "Search[Pellam]", "Lookup[river]", "Finish[wrong]"]
    relabelled = HotPotQA(data=write_questions(tmp_path, other))
    assert await seen(relabelled, *actions) == await seen(hotpot, *actions)


@pytest.mark.parametrize(
    ("text", "actions"),
    [
        ("Search[A] and then Finish[B]", ["Search[A]"]),
        ("Let me see.\nfinish[Untitled [demo]].\nSearch[B]", ["finish[Untitled [demo]]"]),
        ("Finish[:-[]", ["Finish[:-[]"]),
        ("Search for it", []),
    ],
)
def test_the_first_action_of_a_reply_is_read(hotpot, text, actions):
    assert hotpot.read(text) == actions


@given(st.sampled_from(["Search[%s]", "Lookup[%s]", "Finish[%s]", "%s"]), st.text())
async def test_no_action_raises_or_wins_by_accident(hotpot, form, text):
    results = await play(hotpot, "q-bridge", "Search[Pellam]", form % text)
    assert results[1].observation
    assert not results[1].success or "durnwick" in text.lower()


async def test_the_worked_examples_replay():
    hotpot = HotPotQA(data=EXAMPLES)
    for case, example in zip(hotpot.cases(), hotpot.examples, strict=True):
        assert len(example.steps) <= hotpot.default_steps
        async with hotpot.open(case, 1) as episode:
            assert (episode.task, episode.observation) == (example.task, example.observation)
            for step in example.steps:
                assert hotpot.read(step.action) == [step.action]
                result = await episode.step(step.action)
                assert result.observation == step.observation
        assert result.success


def test_notes_and_rules_name_the_corpus():
    own, live = HotPotQA(), HotPotQA(corpus="wikipedia")
    assert "own ten paragraphs" in own.notes[0] and "comes with the question" in own.rules
    assert "live Wikipedia" in live.notes[0] and "as it is today" in live.rules
    assert own.portable and not live.portable


async def test_every_real_question_plays_and_its_supporting_facts_can_be_read(reference_data):
    played = 0
    for path in (reference_data / "hotpotqa").glob("*.json"):
        hotpot = HotPotQA(data=path)
        for case, row in zip(hotpot.cases(), json.loads(path.read_bytes()), strict=True):
            async with hotpot.open(case, 1) as episode:
                for title, index in row["supporting_facts"]:
                    plain = html.unescape(title)
                    sentence = " ".join(dict(row["context"])[title][index].split())
                    for typed in (title, plain):
                        (action,) = hotpot.read(f"Search[{typed}]")
                        assert (await episode.step(action)).observation.startswith(f"[{plain}] (")
                    assert sentence in (await episode.step(f"Lookup[{sentence[:200]}]")).observation
                assert (await episode.step(f"Finish[{row['answer']}]")).success
            played += 1
    assert played == 496
