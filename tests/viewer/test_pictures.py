"""Pictures by replay: when they are offered, and what survives a toggle and a restart."""

import contextlib
import socket
import socketserver
from urllib.parse import urlsplit

import attrs
import pytest
from playwright.sync_api import expect

from tests.viewer import studies
from tests.viewer.conftest import serving
from vrl_core.runtime.store.reader import Run
from vrl_core.runtime.study.loading import load
from vrl_core.testing import Doors
from vrl_core.tools.view.pictures import may_have_pictures
from vrl_core.tools.view.server import Viewer


@attrs.define
class Blind(Doors):
    """From outside, nothing tells that it has no pictures."""


def long_trials(plugin, **options):
    return {
        "environments": {"doors": {"plugin": plugin, "rooms": 1, "steps": 14, **options}},
        "models": {"scripted": {"replies": ["Action: look"]}},
        "conditions": {"retry": {}},
    }


@pytest.fixture(scope="module")
def painted(tmp_path_factory):
    changes = long_trials(studies.Painted, stored=False)
    return studies.run(tmp_path_factory.mktemp("painted"), **changes), studies.study(**changes)


def picture_requests(page):
    sent = []
    page.on("request", lambda request: "api/picture" in request.url and sent.append(request))
    return sent


@pytest.mark.parametrize(
    ("name", "offered"),
    [("webshop", False), ("hotpotqa", False), ("miniwob", True), ("gymnasium", True)],
)
def test_pictures_are_offered_where_an_environment_can_draw(plain_run, name, offered):
    with Run(plain_run) as run:
        record = run.study.environments["doors"]
    plugin = attrs.evolve(record.plugin, name=name, package="vrl-plugins-envs")
    assert may_have_pictures(attrs.evolve(record, plugin=plugin)) is offered


def test_where_they_are_not_offered_not_even_a_link_asks_for_them(page, serve, plain_run):
    sent = picture_requests(page)
    page.goto(f"{serve(plain_run)}#case=0&pictures=on&in=retry&trial=1&at=step-1")
    expect(page.locator(".reply")).to_be_visible()
    expect(page.locator("#pictures")).to_be_hidden()
    assert sent == []


def test_an_unknown_environment_without_pictures_is_asked_once(page, serve, tmp_path):
    changes, sent = long_trials(Blind), picture_requests(page)
    url = serve(studies.run(tmp_path, **changes), load(studies.study(**changes)))
    page.goto(f"{url}#case=0&pictures=on")
    expect(page.locator("#unpictured")).to_have_text("This environment makes no pictures.")
    expect(page.locator("figure:visible")).to_have_count(0)
    assert len(sent) == 1


def test_turning_pictures_on_keeps_the_readers_place(page, serve, painted):
    page.set_viewport_size({"width": 700, "height": 400})
    page.goto(f"{serve(painted[0], load(painted[1]))}#case=0")
    page.locator(".fold summary").nth(1).click()
    expect(page.locator(".card").nth(1).locator(".step")).to_have_count(15)
    step = page.locator(".card").nth(1).locator(".step").nth(8)
    step.evaluate("step => step.scrollIntoView()")
    before = step.bounding_box()["y"]
    page.keyboard.press("s")
    expect(step.locator("img")).to_have_js_property("naturalWidth", 8)
    assert step.bounding_box()["y"] == pytest.approx(before, abs=2)


@pytest.fixture
def connections(monkeypatch):
    """A process's connections end with it. Those of a server in a thread have to be cut."""
    accepted = []

    def accept(server):
        connection, address = socketserver.TCPServer.get_request(server)
        accepted.append(connection)
        return connection, address

    monkeypatch.setattr(Viewer, "get_request", accept)
    return accepted


def test_the_page_recovers_when_the_server_is_back(page, painted, connections):
    run, study = painted[0], load(painted[1])
    with serving(run, study=study) as url:
        page.goto(f"{url}#case=0")
        expect(page.locator("#position")).to_have_text("1 of 1")
    for connection in connections:
        with contextlib.suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
    page.keyboard.press("s")
    page.locator(".step").nth(1).click()
    for banner in ("#problem", "#unpictured", "#inspector .notice"):
        expect(page.locator(banner)).to_contain_text("The viewer has stopped.")
    with serving(run, urlsplit(url).port, study):
        expect(page.locator(".reply pre")).to_have_text("Action: look")
        for image in (".card img", "#inspector figure img"):
            expect(page.locator(image).first).to_have_js_property("naturalWidth", 8)
        expect(page.locator(".notice:visible")).to_have_count(0)
