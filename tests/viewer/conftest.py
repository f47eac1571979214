import contextlib
import threading

import pytest

from tests.viewer import studies
from vrl_core.tools.view.saving import save
from vrl_core.tools.view.server import Viewer
from vrl_plugins_envs.miniwob import find_browser


@pytest.fixture(scope="session")
def plain_run(tmp_path_factory):
    return studies.run(tmp_path_factory.mktemp("plain"))


@pytest.fixture(scope="session")
def priced_run(tmp_path_factory):
    return studies.priced_run(tmp_path_factory.mktemp("priced"))


@pytest.fixture(scope="session")
def saved(priced_run, tmp_path_factory):
    """The URL of that run's saved viewer."""
    return save(priced_run, tmp_path_factory.mktemp("saved") / "a folder #1").as_uri()


@contextlib.contextmanager
def serving(run, port=0, study=None):
    with Viewer(run, port, study) as viewer:
        threading.Thread(target=viewer.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield viewer.url
        finally:
            viewer.shutdown()


@pytest.fixture
def serve():
    """Serves a run until the test ends, and gives its URL."""
    with contextlib.ExitStack() as stack:
        yield lambda run, study=None: stack.enter_context(serving(run, study=study))


@pytest.fixture(params=["served", "saved"])
def either(request, priced_run, serve):
    """The URL of that run's viewer, served and then saved."""
    return request.getfixturevalue("saved") if request.param == "saved" else serve(priced_run)


@pytest.fixture(scope="module")
def browser():
    """For one module only: while it is open, Playwright holds this thread's event loop."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := find_browser()):
        pytest.skip("there is no Chromium")
    playwright.expect.set_options(timeout=30_000)
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=[offline, "--disable-gpu"])


@pytest.fixture
def page(browser, serve):
    """A page that fails its test on a script error, a breach of the policy or an outside fetch."""
    context = browser.new_context(viewport={"width": 1440, "height": 900})
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
    local = ("http://127.0.0.1:", "data:", "file:")
    page.on("request", lambda sent: sent.url.startswith(local) or faults.append(sent.url))
    yield page
    context.close()
    assert faults == []


@pytest.fixture(scope="session")
def miniwob_run(tmp_path_factory):
    if not find_browser():
        pytest.skip("there is no Chromium")
    return studies.run(
        tmp_path_factory.mktemp("miniwob"),
        trials=1,
        environments={"miniwob": {"cases": ["click-checkboxes/22"], "steps": 2}},
        models={"scripted": {"replies": ['Action: click_xpath("//input")']}},
        conditions={"retry": {}},
    )
