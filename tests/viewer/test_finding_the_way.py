"""Links, history and keys: the reader gets where they meant to, or is told why not."""

from playwright.sync_api import expect

from tests.viewer import studies
from tests.viewer.studies import rooms_with

SECOND_DOOR, LAST_DOOR = rooms_with(2)[0], rooms_with(4)[0]


def expect_open(page, title, place):
    expect(page.locator("#inspector header > div")).to_have_text(title + place)


def test_what_a_link_names_wrongly_is_told_and_the_rest_is_shown(page, either):
    case = f"case={LAST_DOOR}"
    for link, told, shown in [
        ("environment=dors", "environment 'dors' does not exist", "tr.case"),
        ("solved=nobody", "condition 'nobody' does not exist", "tr.case"),
        ("family=none", "family 'none' does not exist", "tr.case"),
        (f"{case}&in=who&trial=2&at=step-1", "condition 'who' does not exist", ".card"),
        (f"{case}&in=vex2&trial=9&at=step-1", "VEX² has no trial '9'", ".card"),
        (f"{case}&in=vex2&trial=2&at=step-7", "Trial 2 of VEX² has no 'step-7'", ".card"),
    ]:
        page.goto(f"{either}#{link}")
        expect(page.locator("#ignored")).to_contain_text(told)
        expect(page.locator(shown).first).to_be_visible()
    page.goto(f"{either}#{case}&in=vex2&trial=3")
    expect_open(page, "Reset", "VEX² · trial 3")
    expect(page.get_by_label("Environment")).to_have_value("doors")
    expect(page.locator("#ignored")).to_be_hidden()
    page.goto(f"{either}#case=99")
    expect(page.get_by_role("alert")).to_have_text("This setting has no case '99'.")
    page.goto(f"{either}#environment=doors&{case}&repeat=9")
    expect(page.get_by_role("alert")).to_contain_text("with a repeat 9")


def test_on_a_laptop_the_task_is_in_view_and_a_cell_leads_to_its_condition(page, saved):
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(f"{saved}#environment=doors")
    task = page.locator("td.task").first
    expect(task).to_contain_text("the prize in room")
    expect(task).to_be_in_viewport(ratio=0.99)
    page.locator("tr.case").first.locator("td").nth(6).click()
    expect(page.locator(".head.named")).to_contain_text("again")
    expect(page.locator(".head.named")).to_be_in_viewport(ratio=0.9)
    page.keyboard.press("j")
    expect_open(page, "Reset", "again · trial 1")
    page.keyboard.press("Escape")
    expect(page.locator("#inspector")).to_be_hidden()
    expect(page.locator(".head").last).to_contain_text("again")


def test_back_undoes_one_filter_at_a_time(page, saved):
    page.goto(f"{saved}#environment=doors")
    page.get_by_label("Solved by", exact=True).select_option("vex2")
    page.get_by_label("Find a case").press_sequentially("nothing")
    expect(page.locator("#count")).to_have_text("0 of 6 rows")
    page.go_back()
    expect(page.locator("#count")).to_have_text("6 of 6 rows")
    page.go_back()
    expect(page.locator("#count")).to_have_text("2 cases × 3 repeats")


def test_j_in_the_grid_carries_on_after_a_menu_a_tab_and_scrolling(page, serve, plain_run):
    page.set_viewport_size({"width": 1280, "height": 400})
    page.goto(serve(plain_run))
    current = page.locator("tr.current .name")
    page.locator("tr.case .name").nth(2).focus()
    page.keyboard.press("Tab")
    page.keyboard.press("j")
    expect(current).to_have_text("4")
    page.get_by_label("Kind of case").focus()
    page.keyboard.press("j")
    expect(current).to_have_text("5")
    page.locator("#grid").evaluate("grid => grid.scrollTop = 34 * 10")
    page.keyboard.press("j")
    expect(current).to_have_text("10")


def test_j_in_a_case_carries_on_after_escape_a_tab_and_scrolling(page, saved):
    page.set_viewport_size({"width": 1440, "height": 500})
    page.goto(f"{saved}#case={LAST_DOOR}&show=retry&show=vex2&in=vex2&trial=2&at=step-1")
    expect_open(page, "Step 1 of 2", "VEX² · trial 2")
    page.keyboard.press("Escape")
    expect(page.locator("#inspector")).to_be_hidden()
    page.keyboard.press("j")
    expect_open(page, "Step 2 of 2", "VEX² · trial 2")
    page.locator("#matrix > .trial").nth(2).locator(".step").first.focus()
    page.keyboard.press("Tab")
    page.keyboard.press("j")
    expect_open(page, "Step 2 of 2", "retry · trial 3")
    page.locator("#sheet").evaluate("sheet => sheet.scrollTop = sheet.scrollHeight")
    page.keyboard.press("j")
    expect(page.locator("#inspector header")).to_contain_text("retry · trial 4")


def test_moving_across_keeps_the_step_past_a_shorter_neighbour(page, saved):
    shown = "show=retry&show=vex2&show=ace"
    page.goto(f"{saved}#case={SECOND_DOOR}&{shown}&in=retry&trial=4&at=step-1")
    expect_open(page, "Step 1 of 2", "retry · trial 4")
    page.keyboard.press("l")
    expect_open(page, "Ending and calls", "VEX² · trial 2")
    page.keyboard.press("l")
    expect_open(page, "Step 1 of 2", "ACE* · trial 4")


def test_a_card_shows_what_the_actor_newly_saw(page, saved):
    page.goto(f"{saved}#case={LAST_DOOR}&show=late")
    last = page.locator(".guidance").last
    expect(last.locator("ins")).to_have_text([f"Trial {n} failed." for n in (1, 2, 3)])
    expect(last.locator(".tag")).to_have_text("new")
    expect(page.locator(".withheld ins")).to_have_count(0)
    page.goto(f"{saved}#case={LAST_DOOR}&show=cut")
    expect(page.locator(".guidance .tag")).to_have_text(["new", "unchanged", "unchanged"])
    expect(page.locator(".guidance ins")).to_have_text(["Trial 1 failed."])


def test_an_unusable_reply_is_marked_and_in_sight(page, saved):
    page.goto(f"{saved}#case={LAST_DOOR}&in=ace&trial=2&at=guidance")
    expect(page.locator(".call > summary b")).to_have_text(["1. writer", "2. writer"])
    marked = page.locator(".call.unusable")
    expect(marked.locator(".raised")).to_have_text("Unusable: the curator gave no usable JSON")
    expect(marked.locator(".reply pre")).to_have_text(studies.NO_JSON)
    expect(marked.locator(".reply pre")).to_be_in_viewport(ratio=1)
