"""The report's verdict stands above the grid."""

from playwright.sync_api import expect

import vrl_core
from tests.viewer import studies
from vrl_core.tools.view.saving import save


def test_the_grid_opens_under_the_verdict_which_leads_to_the_report(page, either, priced_run):
    answer = vrl_core.report(priced_run)["answer"]
    page.goto(either)
    expect(page.locator("#verdict")).to_have_text(answer["summary"][0])
    expect(page.locator("#warnings")).to_have_text(f"{len(answer['warnings'])} warnings")
    expect(page.locator("#headline")).to_have_attribute("href", "report.html")


def test_the_grid_does_not_wait_for_it(page, serve, plain_run):
    held = []
    page.route("**/api/headline*", lambda route: held.append(route))
    with page.expect_request("**/api/headline*"):
        page.goto(serve(plain_run))
    expect(page.locator("#grid .case").first).to_be_visible()
    expect(page.locator("#verdict")).to_contain_text("Working out")
    held[0].abort()
    expect(page.locator("#headline")).to_be_hidden()


def test_a_saved_verdict_is_text_and_names_no_place(page, tmp_path):
    conditions = {"retry": {}, "<b>x</b> at gpu.lab.edu": {"update": "vex2"}}
    page.goto(
        save(studies.run(tmp_path / "run", conditions=conditions), tmp_path / "site").as_uri()
    )
    expect(page.locator("#verdict")).to_contain_text("<b>x</b> at [address 1]")


def test_a_pilot_has_none(page, serve, tmp_path):
    vrl_core.run(studies.study(), out=tmp_path, pilot=2, progress=False)
    page.goto(serve(tmp_path))
    expect(page.locator("#grid .case").first).to_be_visible()
    expect(page.locator("#headline")).to_be_hidden()
