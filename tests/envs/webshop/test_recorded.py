"""Everything recorded from the original on its 1,000 products comes out the same here."""

import hashlib
import json
import random

import pytest

from tests.envs.webshop.catalogue import instruction, open_shop, write_catalogue
from tests.envs.webshop.recorded import (
    products,
    purchases,
    recorded_nouns,
    rows,
    score,
    substitutes,
)
from tests.envs.webshop.taggers import needs_model
from vrl_plugins_envs.webshop import WebShop, goals, reward
from vrl_plugins_envs.webshop.analyzer import terms
from vrl_plugins_envs.webshop.episode import WebShopEpisode
from vrl_plugins_envs.webshop.nouns import MODEL, Tagger, plain_words
from vrl_plugins_envs.webshop.pages import DETAILS


@pytest.fixture(scope="module")
def data(reference_data):
    return reference_data / "webshop"


@pytest.fixture(scope="module")
def shop(data):
    return open_shop(data)


@pytest.fixture(scope="module")
def constants(data):
    return json.loads((data / "expected/constants.json").read_bytes())


def test_products_and_their_drawn_prices(data, shop):
    for number, row in enumerate(rows(data, "products")):
        product = shop.product(number)
        assert row == {
            "asin": product.asin,
            "price_text": product.shown_price,
            "pricing": product.prices,
            "price_seed0": shop.price(number),
            "options": product.options,
            "attributes": product.attributes,
        }


def test_the_terms_of_every_product(data, shop):
    numbers = products(shop)
    for row in rows(data, "doc_tokens"):
        assert terms(shop.product(numbers[row["asin"]]).indexed_text) == row["tokens"]


def test_every_search_gives_the_same_top_50(data, shop):
    for row in rows(data, "search") + rows(data, "search_extra"):
        assert terms(row["query"]) == row["tokens"]
        assert [shop.product(hit).asin for hit in shop.search(row["query"])] == row["asins"]


@pytest.mark.parametrize("kind", ["human", "synthetic"])
def test_goals_in_order(data, kind):
    ours = open_shop(data, kind).goals
    for row in rows(data, f"goals_{kind}_seed0"):
        goal = ours[row["index"]]
        assert goal.instruction == row["instruction_text"]
        assert (goal.target.asin, goal.cap) == (row["asin"], row["price_upper"])
        assert goal.attributes == row["attributes"]
        assert (goal.options if kind == "human" else dict(goal.options)) == row["goal_options"]


def test_all_synthetic_instructions(data, constants):
    texts = [goal.instruction for goal in open_shop(data, "synthetic").goals]
    digest = hashlib.sha256("\n".join(texts).encode()).hexdigest()
    assert digest == constants["sha256_of_synthetic_instruction_texts_joined_by_newline"]


def test_the_official_order_is_recognised_and_a_swap_is_not(data, tmp_path):
    official = json.loads((data / "human_goals.json").read_bytes())
    order = list(range(len(official)))
    random.Random(goals.ORDER_SEED).shuffle(order)
    entries = [instruction(text, ["x"]) for _, text in sorted(zip(order, official, strict=True))]
    right = WebShop(data=write_catalogue(tmp_path / "right", human={"B0LAMP0001": entries}))
    assert "goal order" not in right.notes[0]
    first, second = order[:2]
    entries[first], entries[second] = entries[second], entries[first]
    wrong = WebShop(data=write_catalogue(tmp_path / "wrong", human={"B0LAMP0001": entries}))
    assert "does not have the official goal order" in wrong.notes[0]


@pytest.mark.parametrize("mode", ["text", "text_rich"])
async def test_every_page_before_the_purchase_and_every_episodes_reward(data, shop, mode):
    shops = {kind: open_shop(data, kind) for kind in ("human", "synthetic")}
    nouns, compared = recorded_nouns(data, shop), 0
    for row in rows(data, "episodes"):
        if row["label"] == "special searches":  # The original's debugging queries are not offered.
            continue
        visited = shops[row["goal_kind"]]
        episode = WebShopEpisode(
            visited, visited.goals[row["goal_index"]], nouns, mode, DETAILS[:-1]
        )
        assert episode.observation == row["reset"][mode]
        for step in row["steps"]:
            result = await episode.step(step["action"])
            assert result.done == step["done"]
            if result.done:
                assert result.reward == step["reward"]
                break
            page = result.observation if result.valid else result.observation.split("\n", 1)[1]
            assert page == step[mode]
            if not step["has_search_bar"]:
                assert await episode.actions() == [f"click[{c}]" for c in step["clickables"]]
            compared += 1
    assert compared == 221


def test_every_reward_given_the_recorded_nouns(data, shop):
    for row in purchases(data, shop):
        nouns = {
            row["goal"].target.title: row["goal_nouns"],
            row["product"].title: row["product_nouns"],
        }
        assert score(row, nouns.__getitem__) == row["reward"]


@needs_model
def test_the_default_noun_rule_gives_every_verdict_of_the_original(data, shop):
    default, original = Tagger(MODEL), recorded_nouns(data, shop)
    for row in purchases(data, shop):
        assert (score(row, default) == 1) == (row["reward"] == 1)
    # Nouns decide a verdict only where all else about the purchase is right.
    close = [row for row in substitutes(data) if score(row, lambda title: ["same"]) == 1]
    verdicts = [score(row, original) == 1 for row in close]
    assert [score(row, default) == 1 for row in close] == verdicts
    assert sum(verdicts) == 83


def test_the_word_rule_agrees_on_98_percent_of_verdicts(data, shop):
    agree = [(score(r, plain_words) == 1) == (r["reward"] == 1) for r in purchases(data, shop)]
    assert sum(agree) / len(agree) >= 0.98


def test_fuzzy_verdicts_and_colours(data, constants):
    assert constants["colours_in_priority_order"] == reward.COLOURS
    for row in rows(data, "fuzzy"):
        assert reward.similar(row["a"], row["b"]) == (row["score"] > 85), row
