from playwright.sync_api import expect

from tests.studies import run, study
from vrl_core import Reply, ToolCall


def test_a_call_shows_its_tools_and_their_calls_as_text(page, serve, tmp_path):
    call = ToolCall("c", "act", '{"action": "<b>open 9</b>"}')
    reply = Reply("", tool_calls=(call,), continuation="SIGNED")
    doors = {"rooms": 1, "steps": 2}
    conditions = {"tools": {"actor": "tools"}}
    run(study(conditions, answer=lambda _: reply, environment=doors, trials=1), tmp_path)
    page.goto(serve(tmp_path))
    page.locator("tr.case .name").click()
    page.locator(".card .calls").click()
    second = page.locator("details.call").last
    second.locator("summary").first.click()
    expect(second.locator(".message .label")).to_have_text(
        ["system", "user", "assistant", "tool", "tools", "reply"]
    )
    expect(second.locator(".message.reply pre")).to_have_text(f"act({call.arguments})")
    expect(second).not_to_contain_text("SIGNED")
