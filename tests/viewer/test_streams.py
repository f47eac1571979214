"""The viewer on a run with a memory across tasks."""

import pytest
from playwright.sync_api import expect

from tests.streams.studies import own, study
from tests.studies import run, trials
from vrl_core.tools.view.saving import save


@pytest.mark.parametrize("as_files", [False, True])
def test_a_stream_is_in_order_and_a_case_shows_what_was_recalled(page, serve, tmp_path, as_files):
    run(study(), tmp_path)
    second = [each for each in own(trials(tmp_path)) if each["repeat"] == 2]
    order = [each["case"] for each in sorted(second, key=lambda each: each["position"])]
    page.goto(save(tmp_path, tmp_path / "saved").as_uri() if as_files else serve(tmp_path))
    page.get_by_label("Stream").select_option("2")
    expect(page.locator("tr.case .name span")).to_have_text(order)
    page.get_by_text("stream 2 · position 3").click()
    expect(page.locator("#identity")).to_have_text("stream 2 · position 3")
    recalled = page.locator("a.item.guidance")
    expect(recalled).to_contain_text(f"seen {order[0]}; seen {order[1]}")
    recalled.click()
    expect(page.locator("#inspector")).to_contain_text("Learning, after 4 cases")
    expect(page.locator("#inspector")).to_contain_text("Take note")
    expect(page.locator("#position")).to_contain_text("4 of")
    page.keyboard.press("n")
    expect(page.locator("#title")).to_have_text(f"Case {order[4]}")
