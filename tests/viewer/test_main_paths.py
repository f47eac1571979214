"""What every reader does, in the served viewer and in the saved one."""

from playwright.sync_api import expect

from tests.viewer.studies import rooms_with

LAST_DOOR = rooms_with(4)[0]


def test_from_the_grid_to_a_prompt_and_the_report(page, either):
    page.goto(either)
    page.get_by_label("Environment").select_option("doors")
    expect(page.locator("#count")).to_have_text("2 cases × 3 repeats")
    page.get_by_label("Find a case").fill(f"Prize in room {LAST_DOOR}.")
    expect(page.locator("#count")).to_have_text("3 of 6 rows")
    page.keyboard.press("Enter")
    expect(page.locator("#title")).to_have_text(f"Case {LAST_DOOR}")
    expect(page.locator(".head").first).to_contain_text("8,800 tokens · $0.016")
    leaf = page.locator(".tree li li li").first
    expect(leaf).to_have_text("next, 3 Try door 2, and read the sign beside it first.")

    leaf.click()
    expect(page.locator("#inspector h2")).to_have_text("Guidance")
    page.keyboard.type("jjj")
    expect(page.locator(".reply pre")).to_have_text("Thought: Door 2 it is.\nAction: open 2")
    expect(page.locator(".message", has_text="reasoning")).to_contain_text("Let me weigh")
    page.reload()
    expect(page.locator("#inspector h2")).to_have_text("Step 2 of 2")
    expect(page.locator("#position")).to_have_text("1 of 3")
    page.keyboard.press("n")
    expect(page.locator("#identity")).to_have_text("repeat 2")
    page.keyboard.press("Escape")
    expect(page.locator("tr.current .name")).to_have_text(f"{LAST_DOOR}repeat 2")

    page.goto(page.get_by_role("link", name="Report").evaluate("link => link.href"))
    expect(page.locator("body")).to_contain_text("VEX²")
