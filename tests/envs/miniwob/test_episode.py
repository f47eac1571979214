import asyncio
import io
import random
import socket

import pytest
from PIL import Image

from tests.sweeps import sampled
from vrl_plugins_envs.miniwob import MiniWoB, families

pytestmark = pytest.mark.asyncio(loop_scope="module")

FIELD = 'click_xpath("//input")'


async def after(episode, *actions):
    for action in actions:
        result = await episode.step(action)
    return result


async def test_each_trial_is_a_new_instance_unless_resets_are_fixed(opened):
    async def first(opening):
        async with opening as episode:
            return episode.task, episode.observation

    fixed = MiniWoB(reset="fixed")
    try:
        [case] = fixed.select(["login-user/20"])
        one, two = await first(opened(case.id, 1)), await first(opened(case.id, 2))
        assert one != two == await first(opened("login-user/1000023"))
        assert await first(fixed.open(case, 2)) == one
    finally:
        await fixed.close()


@pytest.mark.parametrize(
    ("case", "actions", "shown"),
    [
        ("enter-text/20", [FIELD, 'type("é<😀")'], 'value="é&lt;😀" focused'),
        ("enter-text/20", [FIELD, 'type("ab")', FIELD, 'type("c")'], 'value="abc"'),
        ("enter-text/20", [FIELD, 'type("ab")', 'press("Command+A")'], 'selection="ab"'),
        ("guess-number/20", [FIELD, 'type("3")'], 'value="3"'),
        ("enter-date/20", [FIELD, 'type("0131")'], "incomplete"),
        ("click-checkboxes/20", [FIELD], 'id="ch0" checked'),
        ("choose-list/20", ['click_option("//option[3]")'], '<option selected="">Oman'),
        ("choose-list/20", ['click_xpath("//select")', 'press("down")'], 'selected="">Norway'),
        ("choose-date/20", [FIELD], "ui-datepicker-calendar"),
        ("use-autocomplete/20", [FIELD, 'type("Sri")'], "Sri Lanka"),
        ("click-tab-2/20", ['click_xpath("//li[2]")'], 'id="tabs-2"'),
    ],
)
async def test_the_observation_shows_what_an_action_changed(opened, case, actions, shown):
    async with opened(case) as episode:
        assert shown not in episode.observation
        assert shown in (await after(episode, *actions)).observation


@pytest.mark.parametrize(
    ("case", "actions", "secret"),
    [
        ("click-tab-2/20", [], "//*[@id='tabs-2']"),
        ("find-greatest/20", [], "//*[@class='card-value'][text()]"),
        ("click-pie/20", [], "//*[@id='area']//*[text()='D']"),
        ("search-engine/20", [FIELD, 'type("Annis")', 'click_xpath("//button")'], "//@data-result"),
        ("click-test/20", [], "//script | //*[@id='reward-display' or @id='sync-task-cover']"),
    ],
)
async def test_what_a_person_cannot_see_cannot_be_probed(opened, case, actions, secret):
    async with opened(case) as episode:
        result = await after(episode, *actions, f'movemouse("{secret}")')
    assert result.observation.startswith("Error: No element")


async def test_the_end_tells_only_whether_the_task_was_solved(opened):
    async with opened("unicode-test/20") as episode:
        result = await episode.step('click_xpath("(//button)[2]")')
        assert result.observation == "The episode is over: the task was not solved."
        assert (result.done, result.success, result.reward) == (True, False, -1)
        assert not (await episode.step('click_xpath("//button")')).success
        assert await episode.actions() == {}


@pytest.mark.parametrize(
    ("action", "told"),
    [
        ('click_xpath("//a[")', "not a valid XPath"),
        ('click_xpath("count(//a)")', "not a valid XPath"),
        ('click_xpath("//video")', "No element"),
        ('click_xpath("//*[//*[//*[//*[//*[//video]]]]]")', "nests too many"),
        ('click_xpath("//*[following::*[preceding::*[following::*[../..//video]]]]")', "too many"),
        ('click_xpath("//*[//*[//*=//*[@x]]]")', "nests too many"),
        ('press("f5")', "The keys are"),
        ('press("tab")', "The keys are"),
        ("drag(1, 2, 3, 4)", "no action 'drag' here"),
        ('clik_xpath("//a")', "Did you mean 'click_xpath'"),
        ("done", "not an action"),
        ('if a:\n    click_xpath("//span")', "Nothing in this block was done. `if a:`"),
        ('click_xpath("//span"); press("enter")', "one action at a time"),
        ('type("\\x00")', "control character"),
        (f'type("{"x" * 1001}")', "at most 1000"),
    ],
    ids=lambda value: value[:30],
)
async def test_a_bad_action_is_feedback_and_changes_nothing(opened, action, told):
    async with opened("social-media/20") as episode:
        result = await episode.step(action)
    error, _, page = result.observation.partition("\n")
    assert told in error
    assert (page, result.valid, result.done) == (episode.observation, False, False)


@pytest.mark.parametrize(
    "xpath",
    [
        "//div[.//div[.//div[contains(., 'Nashville')]]] | //li[div[contains(., 'Nashville')]]",
        "//li[div[contains(., 'AK')]]/following-sibling::li[preceding-sibling::li][1]",
        "//input[@id = //input[@placeholder='From:']/@id]/../..//*[text()='Departure Date']",
        "(//*[contains(@class, 'item') and not(ancestor::*[@hidden])])[last()]",
    ],
)
async def test_an_intricate_xpath_is_allowed_on_the_largest_page(opened, xpath):
    async with opened("book-flight/20") as episode:
        result = await after(episode, FIELD, 'type("a")', f'movemouse("{xpath}")')
    assert len(result.observation) > 30_000
    assert "XPath" not in result.observation


@pytest.mark.parametrize(
    ("case", "actions", "told"),
    [
        ("choose-date/20", [FIELD, 'click_xpath("//button")'], "something else covers it"),
        ("sign-agreement/20", ["click_xpath(\"//*[@id='agree']\")"], "disabled"),
        ("drag-box/20", ["click_at(-4, 9)"], "off the page"),
        ("drag-box/20", ["wait(999)"], "at most 60"),
        ("drag-box/20", ['scroll("//button", 9)'], "scrolls"),
    ],
)
async def test_what_a_mouse_cannot_do_is_feedback(opened, case, actions, told):
    async with opened(case) as episode:
        result = await after(episode, *actions)
    assert told in result.observation.partition("\n")[0]
    assert not result.valid


async def test_an_xpath_with_several_matches_says_which_was_taken(opened):
    async with opened("login-user/20") as episode:
        several = await episode.step(FIELD)
        one = await episode.step('click_xpath("(//input)[2]")')
    note, _, page = several.observation.partition("\n")
    assert note == several.brief
    assert note.startswith('Note: 2 elements match. The click went to the first: <input id="usern')
    assert several.valid and page.startswith("<div")
    assert (one.brief, one.observation[:4]) == ("Done.", "<div")


@pytest.mark.parametrize("action", ['type("01/02/2016")', 'press("backspace")'])
async def test_keys_in_a_read_only_field_are_refused(opened, action):
    async with opened("choose-date/20") as episode:
        result = await after(episode, FIELD, action)
    assert "read-only" in result.brief
    assert result.observation.startswith(result.brief) and not result.valid


async def test_a_page_still_hears_the_keys_in_a_read_only_field(opened):
    async with opened("choose-date/20") as episode:
        result = await after(episode, FIELD, 'type("1\\n")')
    assert result.brief.startswith("Note: The field that has the focus is read-only")
    assert "ui-datepicker-calendar" not in result.observation


async def test_a_long_text_arrives_in_order(opened):
    text = "".join(random.Random(0).choices("abcXYZ019", k=300))
    async with opened("enter-text/20") as episode:
        result = await after(episode, FIELD, f'type("{text}")')
    assert f'value="{text}"' in result.observation


async def test_typing_into_nothing_is_pointed_out(opened):
    async with opened("enter-text/20") as episode:
        result = await after(episode, 'movemouse("//button")', 'type("Ann")')
    assert result.observation.startswith("Note: No field has the focus.")


async def test_pasting_a_field_into_itself_has_a_limit(opened):
    doubling = [f'press("{key}")' for key in ("ctrl+a", "ctrl+c", "arrowright", "ctrl+v")]
    async with opened("enter-text/20") as episode:
        result = await after(episode, FIELD, 'type("abcdefgh")', *doubling * 9)
    assert result.observation.startswith("Error: A field holds at most")


async def test_the_clipboard_is_private_to_a_trial(opened):
    paste = (FIELD, 'press("ctrl+v")')
    async with opened("copy-paste/20") as one, opened("copy-paste/21") as other:
        await after(one, 'click_xpath("//textarea")', 'press("ctrl+a")', 'press("ctrl+c")')
        assert "value=" not in (await after(other, *paste)).observation
        assert 'value="Luctus' in (await after(one, *paste)).observation
    async with opened("copy-paste/20") as later:
        assert "value=" not in (await after(later, *paste)).observation


@pytest.mark.parametrize(
    ("case", "actions"),
    [
        ("stock-market/20", ["wait(1)", "wait(0.3)"]),
        ("choose-list/20", ['click_xpath("//select")', 'type("No")', 'type("Om")']),
        ("enter-date/20", [FIELD, 'type("1")', 'type("2312015")']),
    ],
)
async def test_the_models_latency_changes_nothing(opened, case, actions):
    async def seen(latency):
        async with opened(case) as episode:
            await after(episode, *actions[:-1])
            await asyncio.sleep(latency)
            return await episode.step(actions[-1])

    quick, slow = await asyncio.gather(seen(0), seen(1.5))
    assert quick == slow


async def test_a_page_that_asks_for_the_location_is_refused_within_the_step(opened):
    async with opened("flight.Alaska/20") as episode:
        result = await episode.step("click_xpath(\"//*[@id='geo-from-button']\")")
    assert "enable location services" in result.observation


async def test_a_field_loses_the_focus_as_soon_as_it_is_disabled(opened):
    async with opened("login-user-popup/20") as episode:
        result = await after(episode, FIELD, 'click_xpath("(//input)[2]")')
    assert 'id="popup"' in result.observation
    assert "focused" not in result.observation


async def test_no_episode_times_out_and_the_date_is_fixed(opened):
    async with opened("terminal/20") as episode:
        result = await after(episode, *['press("arrowup")'] * 70)
    assert not result.done
    assert "Last login: Mon Jan 02 2017" in result.observation


async def test_typed_markup_runs_nothing_and_fetches_nothing(opened):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/"
        async with opened("terminal/20") as episode:
            for markup in (
                f"<img/src={url}><img/src=x/onerror=core.endEpisode(1)>",
                "<svg/onload=core.endEpisode(1)></svg><script>core.endEpisode(1)</script>",
                f"<meta/http-equiv=refresh/content='0;{url}'><iframe/src={url}></iframe>",
                "<img/name=body><img/name=activeElement><form><input/name=nextSibling></form>",
            ):
                await after(episode, f"type({markup.replace('/', ' ', 1)!r})", 'press("enter")')
            await asyncio.sleep(0.2)
            result = await after(episode, 'type("help")', 'press("enter")')
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert not result.done
    assert "ls" in result.observation.rpartition(">help<")[2]


@pytest.mark.parametrize(
    ("case", "labels"),
    [
        ("click-button/20", ["Previous", "text box", "text box (2)", "text box (3)", "cancel"]),
        ("click-color/20", ["pink box", "magenta box", "blue box", "cyan box"]),
        ("click-dialog-2/20", ["Close", "Cancel", "OK"]),
        ("click-link/20", ["luctus", "sit", "egestas"]),
        ("login-user/20", ["Username text box", "Password text box", "Login"]),
    ],
)
async def test_actions_are_listed_under_short_labels(opened, case, labels):
    async with opened(case) as episode:
        assert list(await episode.actions()) == labels


async def test_rows_out_of_view_are_listed_and_listing_scrolls_nothing(opened):
    async with opened("social-media-all/20") as episode:
        before = await episode.picture()
        listed = await episode.actions()
        assert await episode.picture() == before
    assert sum(label.startswith("like") for label in listed) == episode.observation.count('"like"')


async def test_actions_are_the_same_whether_or_not_they_were_listed_before(opened):
    async with opened("email-inbox/20") as one, opened("email-inbox/20") as other:
        first = await one.actions()
        for episode in (one, other):
            await episode.step(next(iter(first.values())))
        assert await one.actions() == await other.actions() != first


async def test_listed_actions_are_valid_and_no_input_breaks_a_page(env, opened):
    chance = random.Random(0)
    noise = ['type("a(\\\\[<b>9\\n")', 'press("enter")', 'press("space")', 'press("arrowdown")']
    for family in sampled(sorted(families.ALL), 16):
        async with opened(f"{family}/3") as episode:
            for _ in range(8):
                action = chance.choice([*(await episode.actions()).values()] * 2 + noise)
                assert env.read(action) == [action]
                result = await episode.step(action)
                assert result.valid, (family, action, result.observation[:80])
                if result.done:
                    break


async def test_a_picture_shows_the_present_state_of_its_own_trial(opened):
    async with opened("click-color/20") as colours, opened("enter-text/20") as form:
        image = Image.open(io.BytesIO(await colours.picture())).convert("RGB")
        assert image.size == (160, 210)
        assert (0, 255, 255) in {colour for _, colour in image.getcolors(160 * 210)}
        blank = await form.picture()
        await after(form, FIELD, 'type("abc")', 'movemouse("//button")')
        assert await form.picture() != blank
    for _ in range(3):
        async with opened("enter-text/20") as again:
            assert await again.picture() == blank
    assert MiniWoB(screenshots=True).shows_pictures
