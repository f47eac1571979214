"""`vrl view --save`: what the folder shows, and what it does not give away."""

import base64
import getpass
import re
import socket
import sys
from pathlib import Path

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from tests.core.stored_runs import restore
from tests.studies import vrl
from tests.viewer import studies
from tests.viewer.studies import HOSTILE, Hostile
from vrl_core import CrossTrialUpdate
from vrl_core.tools.view.anonymous import Anonymiser
from vrl_core.tools.view.anonymous_html import clean_page
from vrl_core.tools.view.saving import save


def anonymiser():
    return Anonymiser(["/scratch/lab 7/ada", "D:\\work"], ["gpu7.lab.example"], ["lovelace"])


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ('File "/opt/my env/ace.py", line 3', 'File "[folder 1]/ace.py", line 3'),
        ("See /scratch/lab 7/ada/runs/a.toml.", "See [folder 1]/a.toml."),
        ("in /home/grace.hopper, and /Users/grace/x", "in [folder 1], and [folder 2]"),
        ("C:\\Users\\Grace Hopper\\data\\a.json", "[folder 1]/a.json"),
        ("'D:\\\\work\\\\a.py'", "'[folder 1]/a.py'"),
        ("url: file:///home/grace/miniwob/a.html", "url: [folder 1]/a.html"),
        ("at http://127.0.0.1:8123/a?b=1, or 10.0.3.7", "at [address 1], or [address 2]"),
        ("https://gpu7.lab.example:8000/v1 is down", "[address 1] is down"),
        ("lovelace_runs by lovelace", "[user]_runs by [user]"),
        ("/scratch/lab 7/bob/x.py:12: UserWarning", "[folder 1]/x.py:12: UserWarning"),
        ("cc -I/scratch/lab 7/ada/a.h", "cc -I[folder 1]/a.h"),
        ("sqlite:////home/grace/a.db", "sqlite:///[folder 1]/a.db"),
        ('"a\\n/home/grace/a.db, b\\nlovelace"', '"a\\n[folder 1]/a.db, b\\n[user]"'),
        ("?p=%2Fscratch%2Flab%207%2Fada%2Fa.db&by%3Dlovelace", "?p=[folder 1]/a.db&by%3D[user]"),
        ("GPU7.Lab.Example is down", "[address 1] is down"),
    ],
)
def test_what_is_local_leaves_a_transcript(text, cleaned):
    assert anonymiser().transcript(text) == cleaned


@pytest.mark.parametrize(
    "text",
    [
        'click_xpath("//div/input")</p>',
        "cat /etc/hosts, then open https://shop.example/home/garden",
        "Mail ann@example.com about version 10.2.3 by 1/2/2027.",
    ],
)
def test_what_a_task_is_about_stays_in_a_transcript(text):
    assert anonymiser().transcript(text) == text


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("No such file: '/mnt/some one/data'", "No such file: '[folder 1]'"),
        ("cannot read /mnt/x/a.csv: gone", "cannot read [folder 1]/a.csv: gone"),
        ("https://u:p@api.other.example/v1 said 500", "[address 1] said 500"),
        ("ann@uni.example at 203.0.113.9:80", "[address 1] at [address 2]"),
        ("node3.uni.example:8000 and fe80::1", "[address 1] and [address 2]"),
        ("Cannot connect to host gpubox9:8000 ssl", "Cannot connect to host [address 1] ssl"),
        ("no route to a.uni.edu or b.ethz.ch.", "no route to [address 1] or [address 2]."),
        ("from 2001:db8:85a3:8d3:1319:8a2e:370:7348", "from [address 1]"),
        ("self.case.id in os.path.join(a.b.py), line 12", None),
        ("won/lost 3 / 4 in click-button/20 at 12:30:01", None),
    ],
)
def test_an_error_loses_every_path_and_address(text, cleaned):
    assert anonymiser().diagnostic(text) == (cleaned or text)


@given(st.text("ab/.", max_size=6))
def test_a_home_folder_loses_its_owner_whatever_follows(rest):
    assert "grace" not in anonymiser().transcript(f"in /home/grace/{rest} now")


def test_a_page_is_cleaned_inside_what_it_embeds_and_keeps_its_markup():
    def page(path):
        table = base64.b64encode(f"run,{path}".encode()).decode()
        drawing = '<svg xmlns="http://www.w3.org/2000/svg"/>'
        return f'{drawing}<a href="data:text/csv;base64,{table}">{path} &lt;b&gt;</a>'

    assert clean_page(page("/home/grace/run"), anonymiser()) == page("[folder 1]")


def test_a_user_whose_name_is_also_code_does_not_break_the_page():
    page = '<style>p {{max-width: 0}}</style><p class="max" title="by {0}">{0}</p>'
    assert clean_page(page.format("max"), Anonymiser([], [], ["max"])) == page.format("[user]")


PLUGIN = """
import attrs
from vrl_core import CrossTrialUpdate

@attrs.define
class Broken(CrossTrialUpdate):
    server: str = ""

    async def advise(self, ctx):
        if ctx.trial == 3:
            raise OSError(f"{self.server} refused ada@uni.example: see /mnt/ada-lab/log.txt")
        return f"I am {__file__}, of lovelace on workstation7, and use {self.server}."
"""


def test_the_folder_names_no_path_user_or_address(tmp_path, monkeypatch):
    monkeypatch.setattr(getpass, "getuser", lambda: "lovelace")
    monkeypatch.setattr(socket, "gethostname", lambda: "workstation7")
    (tmp_path / "mine.py").write_text(PLUGIN)
    update = {"plugin": f"{tmp_path}/mine.py:Broken", "server": "https://gpu7.lab.example/v1"}
    run = studies.run(
        tmp_path / "run",
        environments={"doors": {"cases": studies.rooms_with(4)[:1]}},
        conditions={"retry": {}, "mine": {"update": update}},
    )
    result = vrl("view", run, "--save", tmp_path / "out")
    assert (result.exit_code, result.stdout) == (0, f"{tmp_path / 'out' / 'index.html'}\n")
    files = [file for file in (tmp_path / "out").rglob("*") if file.is_file()]
    text = "\n".join(file.read_text(encoding="utf-8") for file in files)
    assert re.search(r'File \\"\[folder \d+\]/mine\.py\\", line 11', text)
    local = [tmp_path, tmp_path.name, sys.prefix, Path(__file__).parents[2], f"{Path.home()}/"]
    named = ["lovelace", "workstation7", "gpu7", "uni.example", "ada-lab"]
    assert [each for each in [*map(str, local), *named] if each in text] == []


def test_a_folder_in_use_is_left_as_it_is(plain_run, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    for target in (tmp_path, tmp_path / "index.html", tmp_path / "index.html" / "below"):
        result = vrl("view", plain_run, "--save", target)
        assert (result.exit_code, "--save" in result.stderr) == (2, True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_a_run_of_the_first_release_is_saved(page, tmp_path):
    restore(tmp_path, 1)
    page.goto(save(tmp_path, tmp_path / "out").as_uri())
    page.locator("tr.case .name").first.click()
    page.locator(".step").nth(1).click()
    expect(page.locator(".reply pre").first).to_contain_text("open")


def test_stored_pictures_are_saved_and_a_lost_file_is_named(page, tmp_path):
    environments = {"painted": {"plugin": studies.Painted, "rooms": 2}}
    index = save(studies.run(tmp_path / "run", environments=environments), tmp_path / "out")
    page.goto(f"{index.as_uri()}#case=0&in=vex2&trial=2&at=step-2")
    for image in ("#inspector figure img", ".message img"):
        expect(page.locator(image)).to_have_js_property("naturalWidth", 8)
    expect(page.locator("#position")).to_have_text("1 of 2")
    for file in tmp_path.glob("out/data/case-*.js"):
        file.unlink()
    page.keyboard.press("n")
    expect(page.get_by_role("alert")).to_contain_text("is missing or damaged")


@attrs.define
class Quotes(CrossTrialUpdate):
    async def advise(self, ctx):
        return f"{HOSTILE}\u2028é"


def test_markup_stays_text_in_a_saved_viewer(page, tmp_path):
    run = studies.run(
        tmp_path / "run",
        trials=2,
        environments={HOSTILE: {"plugin": Hostile, "steps": 1}},
        models={HOSTILE: {"plugin": "scripted", "replies": [f"Action: {HOSTILE}"]}},
        conditions={HOSTILE: {"update": Quotes}},
    )
    page.goto(save(run, tmp_path / "out").as_uri())
    page.locator("tr.case .name").click()
    page.locator(".step").last.click()
    expect(page.locator(".reply pre")).to_have_text(f"Action: {HOSTILE}")
    expect(page.locator(".guidance ins")).to_have_text([HOSTILE, "é"])
    assert page.evaluate("window.ran") is None
