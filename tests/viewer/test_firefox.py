"""The main paths in the system's Firefox. Playwright drives only its own build, so this uses
Marionette, which is Mozilla's client and needs no driver program."""

import shutil
import socket

import pytest

import vrl_core
from tests.reports import studies as reports
from tests.viewer import studies
from vrl_core.tools.view.saving import save

marionette = pytest.importorskip("marionette_driver.marionette")
pytestmark = pytest.mark.slow
from marionette_driver import Wait  # noqa: E402
from marionette_driver.keys import Keys  # noqa: E402

LAST_DOOR = studies.rooms_with(4)[0]
OFFLINE = {"network.dns.disabled": True, "network.proxy.type": 0}


class Page:
    def __init__(self, client):
        self.client = client

    def shows(self, selector, text):
        script = "return document.querySelector(arguments[0])?.innerText ?? ''"
        self.until(lambda: text in self.client.execute_script(script, [selector]), selector, text)

    def until(self, condition, *sought):
        Wait(self.client, timeout=60).until(lambda _: condition(), message=f"for {sought}")

    def click(self, selector):
        self.client.find_element("css selector", selector).click()

    def press(self, keys):
        self.client.actions.sequence("key", "keyboard").send_keys(keys).perform()


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("there is no Firefox on PATH; on Debian, install firefox-esr")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder = tmp_path_factory.mktemp("firefox")
    client = marionette.Marionette(
        bin=program,
        app="fxdesktop",
        port=port,
        headless=True,
        prefs=OFFLINE,
        workspace=str(folder),
        gecko_log=str(folder / "gecko.log"),
    )
    try:
        client.start_session()
        client.set_window_rect(width=1440, height=900)
        yield Page(client)
    finally:
        client.cleanup()


@pytest.fixture(scope="module")
def report_page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    page = vrl_core.report(reports.run(folder / "run")).render("html")
    (folder / "report.html").write_text(page, encoding="utf-8")
    return (folder / "report.html").as_uri()


def test_from_the_grid_to_a_prompt_and_the_report(firefox, either):
    firefox.client.navigate(f"{either}#environment=doors")
    firefox.shows("td.task", "the prize in room")
    firefox.press(f"/in room {LAST_DOOR}.")
    firefox.shows("#count", "3 of 6 rows")
    firefox.click("#solved option[value=retry]")
    firefox.shows("#count", "0 of 6 rows")
    firefox.client.go_back()
    firefox.shows("#count", "3 of 6 rows")

    firefox.click("tr.case td:nth-of-type(8)")
    firefox.shows(".head.named", "last")
    firefox.shows(".tree li li li", "Try door 2, and read the sign beside it first.")
    firefox.click(".guidance:has(.tree)")
    firefox.shows("#inspector h2", "Guidance")
    firefox.press("jjj")
    firefox.shows(".reply pre", "Action: open 2")
    firefox.press("h")
    firefox.shows(".reply pre", "Action: open 1")
    firefox.client.refresh()
    firefox.shows("#inspector header", "retry · trial 2")
    firefox.shows("#position", "1 of 3")
    firefox.press("n")
    firefox.shows("#identity", "repeat 2")
    firefox.press(Keys.ESCAPE)
    firefox.shows("tr.current", "repeat 2")

    firefox.client.navigate(firefox.client.find_element("link text", "Report").get_property("href"))
    firefox.shows("body", "VEX²")


def test_stored_pictures_are_shown(firefox, serve, tmp_path):
    environments = {"painted": {"plugin": studies.Painted, "rooms": 1}}
    run = studies.run(tmp_path / "run", environments=environments)
    script = "return document.querySelector('.card img')?.naturalWidth"
    for url in (serve(run), save(run, tmp_path / "saved").as_uri()):
        firefox.client.navigate(f"{url}#case=0")
        firefox.until(lambda: firefox.client.execute_script(script) == 8, "a picture")


@pytest.mark.parametrize(
    ("format", "ending", "start"),
    [
        ("SVG", "svg", b"<svg"),
        ("PNG", "png", b"\x89PNG"),
        ("CSV", "csv", b'\xef\xbb\xbf"group"'),
        ("LaTeX", "tex", b"\\begin{tabular}"),
    ],
)
def test_the_reports_buttons_save_and_copy(firefox, report_page, tmp_path, format, ending, start):
    firefox.client.set_prefs({"browser.download.folderList": 2})
    firefox.client.set_prefs({"browser.download.dir": str(tmp_path)})
    firefox.client.navigate(report_page)
    firefox.click("summary")
    firefox.click(f"[aria-label='Copy {format}']")
    firefox.shows("main", "Copied.")
    firefox.click(f"[aria-label='Save {format}']")
    firefox.until(
        lambda: any(each.read_bytes().startswith(start) for each in tmp_path.glob(f"*.{ending}")),
        format,
    )
