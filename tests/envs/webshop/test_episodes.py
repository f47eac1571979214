import re

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.envs.webshop.catalogue import (
    KETTLE,
    LAMP,
    PIANO,
    SOLUTIONS,
    instruction,
    play,
    record,
    write_catalogue,
)
from vrl_plugins_envs.webshop import WebShop, briefing
from vrl_plugins_envs.webshop.actions import parse

TO_KETTLE = SOLUTIONS[KETTLE][:2]


@pytest.mark.parametrize("case", SOLUTIONS)
async def test_the_right_purchase_succeeds(env, case):
    *before, last = await play(env, case, *SOLUTIONS[case])
    assert all(step.valid and not step.done and step.reward == 0 for step in before)
    assert (last.done, last.success, last.reward) == (True, True, 1)


async def test_a_partial_score_is_no_success(env):
    *_, last = await play(env, KETTLE, *TO_KETTLE, "click[navy blue]", "click[buy now]")
    assert (last.done, last.success, last.reward) == (True, False, 0.75)


async def test_pages_read_as_the_originals(env):
    async with env.open(env.select([PIANO])[0], 1) as episode:
        task = "i would like an upright piano of solid wood"
        header = f"Instruction: [SEP] {task} [SEP] Back to Search [SEP] "
        assert episode.observation == f"WebShop [SEP] Instruction: [SEP] {task} [SEP] Search"
        assert (await episode.step("search[pianos]")).observation == header + (
            "Page 1 (Total results: 1) [SEP] Next > [SEP] B0PIANO001 [SEP] Marlow Upright Piano "
            "[SEP] $1250.0"
        )
        assert (await episode.step("click[B0PIANO001]")).observation == header + (
            "< Prev [SEP] Marlow Upright Piano [SEP] Price: $1250.0 [SEP] Rating: N.A. [SEP] "
            "Description [SEP] Features [SEP] Reviews [SEP] Buy Now"
        )
        assert (await episode.step("click[features]")).observation == header + "< Prev [SEP] "


async def test_rich_pages_mark_selections_and_visits(env):
    rich = attrs.evolve(env, observation_mode="text_rich")
    clicks = ["click[red | white]", "click[1 litre]", "click[< prev]", "click[back to search]"]
    *_, item, results, _, again = await play(rich, KETTLE, *TO_KETTLE, *clicks, TO_KETTLE[0])
    assert item.observation.startswith("You have clicked 1 litre.\nYou have clicked red | white.\n")
    assert "  [clicked button] 1 litre [clicked button_]\n  [button] 2 litre" in item.observation
    assert "\n\n[clicked button] B0KETTLE01 [clicked button_]\n" in results.observation
    assert "clicked" not in again.observation


async def test_the_receipt_shows_the_purchase_and_nothing_of_the_target(env):
    actions = ["search[kettle]", "click[b0kettle02]", "click[blue]", "click[buy now]"]
    assert (await play(env, KETTLE, *actions))[-1].observation == (
        "Thank you for shopping with us! [SEP] Purchased [SEP] asin [SEP] B0KETTLE02 [SEP] title "
        '[SEP] Orla Stovetop Whistling Kettle [SEP] options [SEP] {"color": "blue"} [SEP] '
        "Your score (min 0.0, max 1.0) [SEP] 0.5"
    )


async def test_a_purchase_really_ends_the_episode(env):
    *_, bought, after = await play(env, LAMP, *SOLUTIONS[LAMP], "search[piano]")
    assert (after.valid, after.done, after.reward) == (False, True, 1)
    assert after.observation.endswith(bought.observation)


@pytest.mark.parametrize(
    "action",
    ["", "buy", "Search[x]", " search[x]", "search[]", "search[a[b] c]", "click[next >]",
     "click[search]", "click[b0kettle02]", "click[attributes]", "click[color]"],
)  # fmt: skip
async def test_an_invalid_action_is_reported_and_changes_nothing(env, action):
    *way, buy = SOLUTIONS[KETTLE]
    *_, before, invalid, last = await play(env, KETTLE, *way, action, buy)
    notice, page = invalid.observation.split("\n", 1)
    assert notice.startswith("Invalid action: ") and not invalid.valid and not invalid.done
    assert page == before.observation
    assert last.success


@pytest.mark.parametrize(
    ("detour", "reward"),
    [
        (["click[description]", "click[< prev]"], 1),
        (["click[black]"], 0.75),
        (["click[< prev]", "click[b0kettle01]"], 0.5),
        (TO_KETTLE, 0.5),
    ],
)
async def test_selections_last_until_the_product_is_left(env, detour, reward):
    *way, buy = SOLUTIONS[KETTLE]
    assert (await play(env, KETTLE, *way, *detour, buy))[-1].reward == reward


async def test_prev_returns_to_the_same_results_whatever_the_query(env):
    actions = ["search[search_results mug]", "click[next >]", "click[b0mug00011]", "click[< prev]"]
    _, second, item, back = await play(env, LAMP, *actions)
    assert item.valid and "Page 2 (Total results: 23)" in second.observation
    assert back.observation == second.observation


@pytest.mark.parametrize("query", ["<r>", "<c> garden", "<q> things", "<a> solid wood"])
async def test_the_originals_special_queries_are_plain_text(env, query):
    special, plain = await play(env, LAMP, f"search[{query}]", f"search[{query[1:]}]")
    assert special.observation == plain.observation


async def test_attributes_are_shown_only_on_request(env):
    shown = attrs.evolve(env, show_attributes=True)
    *_, page = await play(shown, KETTLE, *TO_KETTLE, "click[attributes]")
    assert "stainless steel [SEP] auto shutoff [SEP] garden [SEP] kettles" in page.observation
    assert "Attributes" in shown.rules and "Attributes" not in env.rules


async def test_episodes_of_one_case_share_nothing(env):
    case = env.select([KETTLE])[0]
    async with env.open(case, 1) as first, env.open(case, 2) as second:
        for action in SOLUTIONS[KETTLE][:-1]:
            await first.step(action)
        assert second.observation == first.observation
        assert not (await second.step("click[buy now]")).valid


@given(picks=st.lists(st.integers(0, 20), max_size=25))
async def test_every_listed_action_is_valid(folder, picks):
    env = WebShop(data=folder)
    async with env.open(env.select([KETTLE])[0], 1) as episode:
        for pick in picks:
            listed = await episode.actions()
            result = await episode.step(listed[pick % len(listed)])
            assert result.valid
            if result.done:
                assert await episode.actions() == []
                break


async def test_odd_option_values(tmp_path):
    options = {"a": ["Buy Now", "x", "[new]", "search"], "b": ["x"]}
    human = {"B1": [instruction("a [big]\nbox", ["box"])]}
    env = WebShop(
        data=write_catalogue(tmp_path, [record("B1", "Box", options=options)], {"B1": {}}, human)
    )
    async with env.open(env.cases()[0], 1) as episode:
        assert await episode.actions() == ["search[a (big) box]"]
        await episode.step("search[box]")
        await episode.step("click[b1]")
        assert (await episode.actions())[5:] == ["click[buy now]", "click[x]"]
        await episode.step("click[x]")
        assert '{"b": "x"}' in (await episode.step("click[buy now]")).observation


@given(st.text("[]ab \n", max_size=12))
def test_actions_are_parsed_as_by_the_originals_pattern(action):
    match = re.match(r"(.+)\[(.+)\]", action)
    assert parse(action) == (match.groups() if match else ("", ""))


@pytest.mark.parametrize(
    ("reply", "actions"),
    [
        ("Search[Red Shoes]", ["search[Red Shoes]"]),
        ("I will look.\n  CLICK [Buy Now].\nclick[x]", ["click[Buy Now]"]),
        ("click[blue] and then click[buy now]", ["click[blue]"]),
        ('click[ "Buy Now" ]', ["click[Buy Now]"]),
        ('click[20"x20"]', ['click[20"x20"]']),
        ('click["blue"]', ["click[blue]"]),
        ("click[“navy blue”]", ["click[navy blue]"]),
        ("""click['20"x20"']""", ['click[20"x20"]']),
        ("search[socks [2 pack] wool]", ["search[socks (2 pack) wool]"]),
        ("search[unfinished", []),
        ("think[hmm]", []),
    ],
)
def test_a_chat_models_spelling_is_understood(env, reply, actions):
    assert env.read(reply) == actions


@pytest.mark.parametrize("mode", ["text", "text_rich"])
async def test_the_worked_example_is_a_true_episode(tmp_path, mode):
    products = [
        record(p.asin, p.title, p.shown_price, p.query, p.options, small_description=p.bullets)
        for p in briefing.EXAMPLE_PRODUCTS
    ]
    attributes = {p.asin: {"attributes": p.attributes} for p in briefing.EXAMPLE_PRODUCTS}
    text = briefing.EXAMPLE_TASK.partition(", and price")[0]
    human = {"B0EXAMPLE2": [instruction(text, ["leak proof"], ["green"])]}
    data = write_catalogue(tmp_path, products, attributes, human)
    env = WebShop(data=data, observation_mode=mode, price_seed=6)
    (example,) = env.examples
    async with env.open(env.cases()[0], 1) as episode:
        assert (episode.task, episode.observation) == (example.task, example.observation)
        for step in example.steps:
            result = await episode.step(*env.read(step.action))
            assert result.valid and result.observation == step.observation
    assert result.success
