"""The HTML report in a real browser."""

import csv
import io
import re
from xml.etree import ElementTree

import pytest
from PIL import Image

from tests.reports.studies import FORMULA, MARKUP, SCRIPT, TEX, run
from tests.viewer.conftest import browser, page, serve  # noqa: F401
from vrl_core.tools.report.render.page import policy
from vrl_core.tools.view.anonymous import Anonymiser
from vrl_core.tools.view.anonymous_html import clean_page
from vrl_core.tools.view.saving import save

# ruff: noqa: F811

OPEN_ALL = "document.querySelectorAll('details').forEach((fold) => fold.open = true)"
CUT_OFF = """[...document.querySelectorAll('table')]
    .filter((table) => table.scrollWidth > table.parentElement.clientWidth + 1)
    .map((table) => table.parentElement.querySelector('h3').textContent)"""


def written(report, folder):
    (folder / "report.html").write_text(report.render("html"), encoding="utf-8")
    return (folder / "report.html").as_uri()


@pytest.fixture(scope="module")
def large_page(large, tmp_path_factory):
    return written(large, tmp_path_factory.mktemp("page"))


@pytest.fixture(scope="module")
def hostile_page(hostile, tmp_path_factory):
    return written(hostile, tmp_path_factory.mktemp("page"))


def saved_bytes(page, part, format):
    with page.expect_download() as download:
        part.get_by_role("button", name=f"Save {format}").click()
    return download.value.path().read_bytes()


@pytest.mark.parametrize("width", [1366, 683])
def test_the_first_screen_has_the_answer_and_the_rest_is_folded(page, large_page, width):
    page.set_viewport_size({"width": width, "height": 768})
    page.goto(large_page)
    assert re.match("planner beats retry by 33.9 .* 5.0 times .* unclear", page.inner_text(".lead"))
    for part in (".lead", ".warnings", ".findings li:first-child"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] < 768
    assert page.locator("table:visible").count() == 0
    assert page.locator("figure:visible").count() == 2


def test_every_table_is_whole_at_any_width(page, large_page, hostile_page):
    for url in (large_page, hostile_page):
        page.goto(url)
        page.evaluate(OPEN_ALL)
        for width in (1366, 900, 683, 360):
            page.set_viewport_size({"width": width, "height": 768})
            assert (width, page.evaluate(CUT_OFF)) == (width, [])
            assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize("width", [1366, 683])
def test_a_long_tables_header_stays_in_view(page, large_page, width):
    page.set_viewport_size({"width": width, "height": 400})
    page.goto(large_page)
    page.evaluate(OPEN_ALL)
    table = page.locator("table").first
    table.locator("tr").last.evaluate("(row) => row.scrollIntoView({block: 'end'})")
    assert table.bounding_box()["y"] < -100
    assert table.locator("thead th").first.bounding_box()["y"] == pytest.approx(0, abs=1)


def test_the_page_fetches_nothing_and_keeps_labels_as_text(page, hostile_page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(hostile_page)
    assert (requests, page.locator("main script").count()) == ([hostile_page], 0)
    assert {SCRIPT, MARKUP, TEX} <= set(page.locator(".findings b").all_inner_texts())
    assert {SCRIPT, MARKUP, TEX} <= set(page.locator("th").all_text_contents())
    assert page.locator("figure svg").count() == 6


def test_tables_are_saved_as_inert_csv_and_as_the_reports_own_latex(page, hostile, hostile_page):
    page.goto(hostile_page)
    page.evaluate(OPEN_ALL)
    verdicts = page.locator(".table").first
    rows = list(csv.DictReader(io.StringIO(saved_bytes(page, verdicts, "CSV").decode("utf-8-sig"))))
    by_label = {row["condition"]: row for row in rows}
    assert {SCRIPT, MARKUP, TEX, f"'{FORMULA}"} <= set(by_label)
    assert (by_label[TEX]["difference"], by_label[TEX]["SR"]) == ("+25.0", "75.0%")
    assert saved_bytes(page, verdicts, "LaTeX").decode().strip() in hostile.render("latex")
    assert page.get_by_role("button", name="Save CSV").count() == page.locator("table").count()


def test_figures_are_dark_on_a_dark_page_and_light_when_saved(page, large_page):
    page.emulate_media(color_scheme="dark")
    page.goto(large_page)
    figure = page.locator("figure").first
    shown = Image.open(io.BytesIO(figure.locator("svg").screenshot())).convert("L")
    assert shown.getpixel((3, 3)) < 50 and 200 < shown.getextrema()[1] < 250
    picture = Image.open(io.BytesIO(saved_bytes(page, figure, "PNG"))).convert("L")
    assert picture.getpixel((3, 3)) == 255 and picture.getextrema()[0] < 50
    assert picture.width > 2 * shown.width
    assert "planner" in ElementTree.fromstring(saved_bytes(page, figure, "SVG")).itertext()


def test_printing_is_light_and_opens_the_folds(page, large_page):
    page.goto(large_page)
    page.emulate_media(media="print", color_scheme="dark")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("table:visible").count() == page.locator("table").count() > 10
    assert page.locator("button:visible").count() == 0
    assert page.evaluate("getComputedStyle(document.querySelector('main')).backgroundColor") == (
        "rgb(255, 255, 255)"
    )
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.locator("details[open]").count() == 0


@pytest.mark.parametrize("way", ["served", "saved"])
def test_the_viewers_report_can_be_saved_and_copied_from(page, serve, tmp_path, way):
    path = run(tmp_path / "run").path
    if way == "served":
        page.goto(serve(path))
    else:
        page.goto(save(path, tmp_path / "saved").as_uri())
    page.goto(page.get_by_role("link", name="Report").evaluate("(link) => link.href"))
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.evaluate(OPEN_ALL)
    table, figure = page.locator(".table").first, page.locator("figure").first
    assert saved_bytes(page, figure, "PNG").startswith(b"\x89PNG")
    table.get_by_role("button", name="Copy LaTeX").click()
    table.get_by_text("Copied.").wait_for()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied.startswith("\\begin{tabular}") and "& 75.0\\% &" in copied
    figure.get_by_role("button", name="Copy PNG").click()
    figure.get_by_text("Copied.").wait_for()


def test_a_host_named_like_a_word_of_the_script_leaves_the_script_intact(large):
    assert "canvas" in policy.SCRIPT
    assert policy.SCRIPT in clean_page(large.render("html"), Anonymiser([], ["canvas"], []))
