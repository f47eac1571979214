"""The viewer in a real browser."""

import contextlib
import io
import re
import sqlite3
import threading

import attrs
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.viewer import studies
from tests.viewer.studies import HOSTILE, ROOMS, Hostile, rooms_with
from vrl_core import CrossTrialUpdate, Outage, Scheduler
from vrl_core.testing import Doors

THIRD_DOOR = rooms_with(3)[0]


def cases(page):
    return page.locator("tr.case .name span")


def pixel(page, image):
    png = page.request.get(image.evaluate("image => image.src")).body()
    return Image.open(io.BytesIO(png)).getpixel((0, 0))


def test_the_grid_shows_each_outcome_and_task(page, serve, plain_run):
    page.goto(serve(plain_run))
    expect(cases(page)).to_have_text([str(room) for room in range(ROOMS)])
    doors = [studies.prize(room) for room in range(ROOMS)]
    expected = [["✓ 1" if d == 1 else "✗", f"✓ {d}" if d <= 3 else "✗"] for d in doors]
    expect(page.locator("tbody .badge")).to_have_text([text for row in expected for text in row])
    expect(page.locator("thead")).to_contain_text(f"{len(rooms_with(1, 2, 3))} of {ROOMS} solved")
    expect(page.locator("td.task").nth(7)).to_contain_text("the prize in room 7.")


def test_filters_pick_cases_and_are_kept_in_the_link(page, serve, plain_run):
    page.goto(serve(plain_run))
    page.get_by_label("Solved by", exact=True).select_option(label="VEX²")
    page.get_by_label("Not solved by").select_option("retry")
    expect(cases(page)).to_have_text(rooms_with(2, 3))
    page.reload()
    expect(cases(page)).to_have_text(rooms_with(2, 3))
    page.get_by_role("button", name="Clear").click()
    kinds = {"disputed": (2, 3), "retried": (2, 3, 4), "hopeless": (4,), "unfinished": ()}
    for kind, doors in kinds.items():
        page.get_by_label("Kind of case").select_option(kind)
        expect(cases(page)).to_have_text(rooms_with(*doors))
    expect(page.get_by_text("No case fits")).to_be_visible()


def test_a_case_shows_one_shared_first_trial_and_the_tree_with_its_quotas(page, serve, plain_run):
    page.goto(f"{serve(plain_run)}#case={THIRD_DOOR}")
    expect(page.locator(".first")).to_have_count(1)
    expect(page.locator(".first")).to_contain_text("Shared by retry, VEX²")
    expect(page.locator(".card")).to_have_count(5)
    expect(page.locator(".tree .tag")).to_have_text(
        ["quotas 2 + 0", "next, 2", "parked, 0", "quotas 1 + 0", "next, 1", "parked, 0"]
    )
    page.locator(".guidance").last.click()
    expect(page.locator("#inspector del")).to_have_text("  - [next, 2] Try door 2.")
    expect(page.locator("#inspector ins")).to_have_text("  - [next, 1] Try door 3.")


def test_a_step_shows_the_very_prompt_that_was_sent(page, serve, tmp_path):
    sent = {}

    def answer(request):
        reply = studies.answer(request)
        sent[reply] = [message.content for message in request.messages]
        return reply

    environments = {"doors": {"cases": [THIRD_DOOR]}}
    run = studies.run(tmp_path, environments=environments, models={"scripted": {"answer": answer}})
    page.goto(f"{serve(run)}#case={THIRD_DOOR}&in=vex2&trial=3&at=step-2")
    reply = "Thought: Door 3 it is.\nAction: open 3"
    expect(page.locator(".reply pre")).to_have_text(reply)
    assert page.locator(".message pre").all_text_contents() == [*sent[reply], reply]


def test_the_keyboard_reaches_everything(page, serve, plain_run):
    first, second, *_ = rooms_with(2, 3)
    page.goto(f"{serve(plain_run)}#solved=vex2&unsolved=retry")
    expect(cases(page).first).to_be_visible()
    title, panel = page.locator("#title"), page.locator("#inspector header")
    for keys, place, text in [
        (["j", "j", "Enter"], title, f"Case {second}"),
        ([], page.locator("#position"), "2 of"),
        (["p"], title, f"Case {first}"),
        (["j"], panel, "Resetretry · trial 1"),
        (["j", "j", "j", "j", "l"], panel, "GuidanceVEX² · trial 2"),
        (["j", "j", "j", "h", "k"], panel, "Step 1 of 2retry · trial 2"),
        (["Escape", "Escape"], page.locator("tr.current .name"), first),
    ]:
        for key in keys:
            page.keyboard.press(key)
        expect(place).to_be_visible()
        expect(place).to_contain_text(text)
    page.keyboard.type(f"/{second}")
    expect(cases(page)).to_have_text([room for room in rooms_with(2, 3) if second in room])
    page.keyboard.press("Escape")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_be_visible()


def test_a_link_to_nothing_says_so(page, serve, plain_run):
    url = serve(plain_run)
    page.goto(f"{url}#case=99")
    expect(page.get_by_role("alert")).to_have_text("This setting has no case '99'.")
    page.goto(f"{url}#case=0&in=nobody&trial=x&at=constructor&show=nobody&only=__proto__")
    expect(page.locator(".head")).to_have_count(2)
    expect(page.locator("#inspector")).to_be_hidden()


@attrs.define
class Shorten(Scheduler):
    async def expose(self, advice, ctx):
        return advice[:7]


@attrs.define
class Breaks(CrossTrialUpdate):
    async def advise(self, ctx):
        raise ValueError(HOSTILE)


@pytest.fixture(scope="module")
def wide_run(tmp_path_factory):
    gate = {"plugin": "epsilon", "epsilon": {"sweep": [0, 0.2, 0.4, 0.6, 0.8, 1]}}
    conditions = {
        "retry": {},
        "checked": {"update": "retry", "actor": {"plugin": "react", "verifier": {"every": 1}}},
        "gate": {"update": "vex2", "scheduler": gate},
        "short": {"update": "vex2", "scheduler": Shorten},
        "broken": {"update": Breaks},
        "longer": {"update": "retry", "trials": 12, "extra_budget": True},
    }
    models = {
        "scripted": {"answer": studies.answer},
        "idle": {"plugin": "scripted", "replies": ["Action: look"]},
    }
    return studies.run(
        tmp_path_factory.mktemp("wide"),
        repeats=2,
        environments={"doors": {"cases": [THIRD_DOOR, rooms_with(1)[0]], "steps": 14}},
        models=models,
        conditions=conditions,
    )


def test_withheld_and_altered_guidance_are_told_from_none(page, serve, wide_run):
    shown = "show=retry&show=gate[epsilon=0]&show=gate[epsilon=1]&show=short"
    page.goto(f"{serve(wide_run)}#case={THIRD_DOOR}&repeat=2&{shown}&in=short&trial=2&at=guidance")
    labels = ["No guidance", "Guidance", "Guidance withheld", "Guidance altered"]
    expect(page.locator(".guidance .label")).to_have_text(labels * 2)
    seen = page.locator("#inspector section", has_text="What the Actor saw")
    expect(seen.locator("pre")).to_have_text("## Tree")


def test_a_verdict_shows_its_evidence_and_inputs_in_a_first_trial_of_its_own(page, serve, wide_run):
    page.goto(f"{serve(wide_run)}#case={THIRD_DOOR}")
    whose = ["Shared by 10 conditions", "Played by checked alone"]
    expect(page.locator(".whose")).to_have_text(whose)
    page.locator(".verdict").first.click()
    expect(page.locator("#inspector .badge")).to_have_text("✗ Off course")
    expect(page.locator("#inspector pre").first).to_contain_text("It has only looked around.")
    expect(page.locator(".message pre").first).to_contain_text("Thought: First I look.")


def test_settings_repeats_and_hidden_conditions_can_be_reached(page, serve, wide_run):
    page.goto(f"{serve(wide_run)}#only=raised")
    expect(page.locator("tr.case .name")).to_have_text([f"{THIRD_DOOR}repeat {n}" for n in (1, 2)])
    expect(page.locator("thead")).to_contain_text("extra budget")
    page.locator("tr.case td").last.click()
    expect(page.locator("#identity")).to_have_text("repeat 2")
    page.get_by_role("button", name="longer").click()
    expect(page.locator(".row h2").last).to_have_text("Trial 12")
    page.get_by_label("Model").select_option("idle")
    expect(page.locator(".first .fold summary").first).to_have_text("6 more steps")
    page.goto(f"{page.url}&in=retry&trial=1&at=step-8")
    expect(page.locator(".step.current")).to_be_in_viewport()


@pytest.mark.parametrize("place", ["", "case=0", "case=0&in=retry&trial=1&at=step-1"])
def test_nothing_spills_over_a_narrow_window(page, serve, wide_run, place):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{serve(wide_run)}#{place}")
    expect(page.locator(".reply" if "at=" in place else "tr.case, .card").first).to_be_visible()
    size = page.evaluate("[document.body.scrollWidth, document.body.scrollHeight]")
    assert size == [360, 700]


def test_markup_in_replies_observations_and_labels_stays_text(page, serve, tmp_path):
    reply = f"Thought: {HOSTILE}\n- [next, 1] {HOSTILE}\nVerdict: on course\nAction: {HOSTILE}"
    actor = {"plugin": "react", "verifier": {"every": 1}}
    run = studies.run(
        tmp_path,
        trials=2,
        environments={HOSTILE: {"plugin": Hostile, "steps": 2}},
        models={HOSTILE: {"plugin": "scripted", "replies": [reply]}},
        conditions={
            HOSTILE: {"update": "vex2", "actor": actor},
            "broken": {"update": Breaks, "actor": "react"},
        },
    )
    page.goto(serve(run))
    expect(page.locator("td.task")).to_have_text(HOSTILE)
    expect(page.locator("thead b").first).to_have_text(HOSTILE)
    cases(page).click()
    page.reload()
    expect(page.locator("#title")).to_have_text(f"Case {HOSTILE}")
    for part in (".action code", ".observation", ".thought", ".tree li li", ".calls"):
        expect(page.locator(part).last).to_contain_text(HOSTILE)
    for item in page.locator(".item").all():
        item.click()
        expect(item).to_have_class(re.compile("current"))
        expect(page.locator("#inspector .body")).not_to_be_empty()
        assert page.locator("main script, main img").count() == 0
    assert page.evaluate("window.ran") is None
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Report").click()
    expect(opened.value.locator("body")).to_contain_text(HOSTILE)
    assert opened.value.evaluate("window.ran") is None


def test_stored_pictures_are_shown_with_their_own_trial_and_step(page, serve, tmp_path):
    run = studies.run(tmp_path, environments={"painted": {"plugin": studies.Painted, "rooms": 1}})
    page.goto(f"{serve(run)}#case=0&show=vex2&in=vex2&trial=2&at=step-2")
    expect(page.locator("#inspector figcaption")).to_have_text("Stored with the trial")
    expect(page.locator(".card img[src]")).to_have_count(9)
    colours = [pixel(page, image)[:2] for image in page.locator(".card img").all()]
    assert colours == [(trial, step) for trial in (1, 2, 3) for step in (0, 1, 2)]
    expect(page.locator(".message img")).to_have_js_property("naturalWidth", 8)
    expect(page.locator("#pictures")).to_be_hidden()


@pytest.mark.slow
def test_miniwob_steps_are_pictured_by_replay_when_asked(page, serve, miniwob_run):
    page.goto(f"{serve(miniwob_run)}#case=click-checkboxes/22")
    expect(page.locator(".step")).to_have_count(3)
    expect(page.locator(".card img")).to_have_count(0)
    page.keyboard.press("s")
    images = page.locator(".card img")
    expect(images.last).to_have_js_property("naturalWidth", 160)
    before, after, _ = (page.request.get(i.evaluate("i => i.src")).body() for i in images.all())
    assert before != after


def test_an_unfinished_arm_is_not_a_failure_and_gives_its_reason(page, serve, tmp_path):
    @attrs.define
    class Flaky(Doors):
        def open(self, case, trial):
            if trial == 2:
                raise Outage("the rooms are shut")
            return Doors.open(self, case, trial)

    environments = {"doors": {"plugin": Flaky, "cases": [THIRD_DOOR]}}
    run = studies.run(tmp_path, environments=environments, limits={"backoff_seconds": 0.001})
    url = serve(run)
    page.goto(f"{url}#unsolved=vex2")
    expect(page.get_by_text("No case fits")).to_be_visible()
    page.goto(f"{url}#only=unfinished")
    expect(page.locator("tbody .badge").last).to_have_text("!")
    cases(page).click()
    expect(page.locator(".slot .notice").last).to_contain_text("the rooms are shut")
    page.locator(".card.w .calls").click()
    expect(page.locator(".reply")).to_contain_text("Try door 2.")


def test_a_run_in_progress_fills_in_without_moving_the_reader(page, serve, tmp_path):
    held, released = threading.Event(), threading.Event()

    @attrs.define
    class Slow(CrossTrialUpdate):
        def advise(self, ctx):
            if ctx.trial == 2 or "prize" not in ctx.task:  # The rehearsal is not held up.
                return "Try door 1"
            held.set()
            released.wait(120)
            return "Try door 3"

    changes = {
        "environments": {"doors": {"cases": [THIRD_DOOR], "steps": 9}},
        "conditions": {"retry": {}, "slow": {"update": Slow}},
        "trials": 6,
    }
    running = threading.Thread(target=studies.run, args=(tmp_path,), kwargs=changes)
    running.start()
    try:
        assert held.wait(60)
        page.goto(f"{serve(tmp_path)}#case={THIRD_DOOR}&in=retry&trial=5&at=step-1")
        expect(page.locator(".head .badge")).to_have_text(["✗", "…"])
        page.locator(".message summary").first.click()
        place = page.locator(".current").bounding_box()
    finally:
        released.set()
        running.join()
    expect(page.locator(".head .badge")).to_have_text(["✗", "✓ 3"])
    assert page.locator(".item.current").bounding_box() == pytest.approx(place, abs=1)
    expect(page.locator(".message pre").first).to_be_visible()


def test_a_long_grid_draws_few_rows_and_keeps_its_place_as_results_arrive(page, serve, tmp_path):
    run = studies.run(tmp_path, environments={"doors": {"rooms": 25_000}}, limits={"tokens": 0})

    def solve(where):
        with contextlib.closing(sqlite3.connect(run / "run.sqlite")) as db, db:
            db.execute(f"REPLACE INTO arms SELECT id, 'vex2', NULL, 1, 1 FROM pairs WHERE {where}")

    solve("ordinal >= 5000")
    page.goto(f"{serve(run)}#solved=vex2")
    expect(page.locator("#count")).to_have_text("20,000 of 25,000 cases")
    page.keyboard.press("End")
    expect(cases(page).last).to_have_text("24999")
    for _ in range(5):
        page.keyboard.press("PageUp")
    assert cases(page).count() < 60
    place = page.locator("tr.current").bounding_box()
    solve("ordinal < 5000")
    expect(page.locator("#count")).to_have_text("25,000 of 25,000 cases")
    expect(page.locator("tr.current .name")).to_have_text("24899")
    assert page.locator("tr.current").bounding_box() == pytest.approx(place, abs=1)
