import asyncio
import json
import random
import re
import sys

import pytest
from playwright.async_api import async_playwright

from tests.envs.miniwob.play import SOLVERS, play
from tests.sweeps import sampled, sized
from vrl_plugins_envs.miniwob import MiniWoB, families, find_browser, pages

pytestmark = pytest.mark.asyncio(loop_scope="module")

EPISODES = range(20, 30)
MISWORDED = {
    "email-inbox-forward-nl-turk/28",
    "email-inbox-forward-nl-turk/29",
    "email-inbox-nl-turk/29",
}
"""The package's wording swaps the sender and the receiver, and nothing on the page shows it."""
UNLUCKY = {"tic-tac-toe/28"}
"""The opponent's moves are random, and best play loses this game."""
NO_WRONG_ANSWER = {"click-dialog", "click-test", "focus-text", "guess-number"}


async def at_once(width, jobs):
    room = asyncio.Semaphore(width)

    async def one(job):
        async with room:
            return await job

    return await asyncio.gather(*map(one, jobs))


async def test_task_texts_are_those_of_the_package(env, opened, reference_data):
    lines = (reference_data / "miniwob/tasks.jsonl").read_text(encoding="utf-8").splitlines()
    rows = sampled(map(json.loads, lines), 64)

    async def task(row):
        later_trials, episode = divmod(row["seed"], 1_000_003)
        async with opened(f"{row['family']}/{episode}", later_trials + 1) as played:
            return played.task

    assert await at_once(4, map(task, rows)) == [row["task"] for row in rows]


async def test_task_texts_are_those_of_a_plainly_loaded_page_for_any_seed(opened):
    chance = random.Random(0)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=find_browser())
        plain = await browser.new_page(timezone_id="UTC", locale="en-US")
        for family in sampled(sorted(families.ALL), 8):
            seed = chance.randrange(10**15)
            file = f"{family.replace('.', '/')}/wrapper" if "." in family else f"miniwob/{family}"
            await plain.goto((pages.root() / f"{file}.html").as_uri())
            start = f"Math.seedrandom({seed}); core.startEpisodeReal(); core.getUtterance()"
            said = await plain.evaluate(start)
            async with opened(f"{family}/{seed}") as episode:
                assert episode.task == (said if isinstance(said, str) else said["utterance"])


@pytest.mark.parametrize("family", families.PAPER)
async def test_a_solver_wins_the_papers_episodes_from_text(env, family):
    episodes = sized(random.Random(family).sample(EPISODES, 3), EPISODES)
    cases = [f"{family}/{episode}" for episode in episodes]
    played = await at_once(3, (play(env, case) for case in cases))
    lost = {case for case, each in zip(cases, played, strict=True) if not each.success}
    assert lost == (MISWORDED | UNLUCKY) & set(cases)
    assert all(each.reward == 1 for each in played if each.success)


@pytest.mark.parametrize("case", sorted(MISWORDED))
async def test_a_misworded_email_task_pays_for_the_opposite_of_its_words(env, case):
    assert (await play(env, case, wrong=True)).success


@pytest.mark.parametrize(
    "family", [*sorted(families.PAPER.keys() - NO_WRONG_ANSWER), "find-greatest"]
)
async def test_a_wrong_answer_fails(env, family):
    played = await play(env, f"{family}/20", wrong=True)
    assert played.done
    assert not played.success


@pytest.mark.parametrize("family", sorted(families.FURTHER.keys() - families.UNREADABLE))
async def test_a_solver_wins_each_further_family_from_text(env, family):
    assert (await play(env, f"{family}/20")).success


@pytest.mark.skipif(sys.platform != "linux", reason="it hides fonts from fontconfig")
async def test_the_calendar_can_be_played_on_a_machine_with_no_font_like_arial(
    tmp_path, monkeypatch
):
    (tmp_path / "fonts.conf").write_text(
        "<fontconfig><include>/etc/fonts/fonts.conf</include>"
        "<selectfont><rejectfont><glob>*/Liberation*</glob></rejectfont></selectfont></fontconfig>"
    )
    monkeypatch.setenv("FONTCONFIG_FILE", str(tmp_path / "fonts.conf"))
    bare = MiniWoB(families="all")
    try:
        assert (await play(bare, "daily-calendar/20")).success
    finally:
        await bare.close()


async def test_the_positive_rule_passes_a_partly_wrong_answer(env):
    lenient = MiniWoB(success="positive")
    try:
        for case in ("click-checkboxes/20", "find-greatest/20"):
            strict, passed = [await play(each, case, wrong=True) for each in (env, lenient)]
            assert 0 < strict.reward == passed.reward < 1
            assert (strict.success, passed.success) == (False, True)
        assert not (await play(lenient, "click-button/20", wrong=True)).success
    finally:
        await lenient.close()


async def test_a_trial_is_the_same_alone_and_among_others_in_another_order(env):
    """In company it also has its picture taken and its actions listed, at any moment."""
    chance = random.Random(0)
    cases = [f"{family}/{episode}" for family in families.PAPER for episode in EPISODES]
    further = [f"{family}/21" for family in families.FURTHER if family in SOLVERS]
    cases = sampled(cases, 20) + sampled(further, 4)
    alone = {case: await play(env, case) for case in cases}

    async def meddle(episode):
        await asyncio.sleep(chance.random() / 50)
        if chance.random() < 0.1:
            await episode.actions()
            await episode.picture()

    chance.shuffle(cases)
    crowded = await at_once(32, (play(env, case, between=meddle) for case in cases))
    assert [case for case, each in zip(cases, crowded, strict=True) if each != alone[case]] == []


async def test_random_play_is_the_same_for_a_quick_and_a_slow_player(opened):
    """Solvers keep to a task's path, and so miss what a page does in real time beside it."""
    keys = ['type("ab 1")', 'press("enter")', 'press("space")', 'press("arrowdown")']

    async def walk(case, pause):
        chance = random.Random(case)
        results = []
        async with opened(case) as episode:
            for _ in range(10):
                await asyncio.sleep(pause)
                action = chance.choice([*(await episode.actions()).values(), *keys])
                results.append(await episode.step(action))
        return results

    cases = [f"{family}/{episode}" for family in sorted(families.ALL) for episode in (41, 42, 43)]
    cases = sampled(cases, 8)
    quick = [await walk(case, 0) for case in cases]
    slow = await at_once(16, (walk(case, 0.1) for case in cases))
    assert [case for case, one, other in zip(cases, quick, slow, strict=True) if one != other] == []


async def test_all_means_every_task_that_the_package_registers():
    source = (pages.root().parent / "registration.py").read_text()
    assert set(re.findall(r'id="miniwob/(.+)-v\d+"', source)) == set(families.ALL)
