import json
import os
import pickle
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

import vrl_core
from tests.reports.studies import MARKUP, SCRIPT, TEX, paired, run
from vrl_core.cli import main

ESCAPE = "red\x1b[31m\nline"


def vrl(*arguments):
    return CliRunner().invoke(main, ["report", *map(str, arguments)])


def test_the_terminal_gets_one_screen_and_a_file_the_whole(tmp_path):
    path = run(tmp_path / "run").path
    screen = vrl(path).output
    assert "Verdicts against retry" in screen and "--full" in screen and "Hazard" not in screen
    vrl(path, "-o", tmp_path / "report.txt")
    assert "Hazard" in vrl(path, "--full").output == (tmp_path / "report.txt").read_text("utf-8")


def test_labels_do_not_steer_the_terminal(analyse):
    report = analyse({"retry": [1, 2], ESCAPE: [1, 3]}, family=[ESCAPE, "b"])
    for format in ("text", "json", "markdown", "latex", "html"):
        assert "\x1b" not in report.render(format, full=True)
    assert "red\\x1b[31m line" in report.render()


def test_labels_stay_text_in_markdown(hostile):
    tokens = MarkdownIt("commonmark").enable("table").parse(hostile.render("markdown"))
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} <= {
        "text",
        "strong_open",
        "strong_close",
    }
    cells = {"".join(child.content for child in children) for children in inline}
    assert {SCRIPT, MARKUP, TEX} <= cells


def test_labels_stay_text_in_latex(hostile):
    assert r"\textbackslash{}input\{x\}\% \#\&" in hostile.render("latex")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("figures", [None, "my figures"])
def test_the_latex_compiles(hostile, tmp_path, figures):
    if figures:
        hostile.save_figures(tmp_path / figures)
    compile_latex(hostile.render("latex", figures=figures), tmp_path)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles_whatever_characters_the_labels_have(analyse, tmp_path):
    characters = [chr(code) for code in [*range(0x21, 0x500), *range(0x2000, 0x2200), 0x1F600]]
    labels = ["[1]", "*", *(f"{n}" + "".join(characters[n::40]) for n in range(40))]
    report = analyse({"retry": [1, None]} | dict.fromkeys(labels, (1, 2)), family=["[a", "*"])
    compile_latex(report.render("latex"), tmp_path)


def compile_latex(document, folder):
    (folder / "report.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "-draftmode", "report.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True)
    assert done.returncode == 0, (folder / "report.log").read_text("latin-1")[-2000:]


def test_each_figure_is_saved_three_ways_with_labels_as_text(hostile, tmp_path):
    paths = hostile.save_figures(tmp_path)
    assert sorted(tmp_path.iterdir()) == sorted(paths)
    kinds = {path.name.partition("-")[0].partition(".")[0] for path in paths}
    assert kinds == {"forest", "success", "tokens", "dollars", "overlap", "sweep"}
    starts = {".svg": b"<?xml", ".pdf": b"%PDF", ".png": b"\x89PNG"}
    assert len(paths) == 18
    assert all(path.read_bytes().startswith(starts[path.suffix]) for path in paths)
    for name in ("forest.svg", next(tmp_path.glob("success*.svg"))):
        assert {SCRIPT, MARKUP} <= set(ElementTree.parse(tmp_path / name).getroot().itertext())
    assert "(figures/forest.svg)" in hostile.render("markdown", figures="figures")


def test_a_settings_figures_do_not_depend_on_those_drawn_before(analyse):
    def drawn(outcomes, **columns):
        svgs = re.findall("<svg.*?</svg>", analyse(outcomes, **columns).render("html"), re.DOTALL)
        return svgs[-2:]

    first, last = paired(30, 2, 40), paired(2, 1, 9)
    both = {label: first[label] + last[label] for label in first}
    assert drawn(both, model="a" * 40 + "b" * 9) == drawn(last)


def test_a_notebook_gets_a_fragment(analyse):
    fragment = analyse(paired(1, 0, 3))._repr_html_()
    assert "Verdicts against retry" in fragment
    assert "<html" not in fragment


def test_a_table_needs_no_matplotlib(write, tmp_path):
    script = """
import sys, vrl_core
sys.modules.update(dict.fromkeys(["matplotlib"]))
report = vrl_core.report(sys.argv[1], trials=3)
assert "helps" in report.render()
assert "There are no figures" in report.render("html")
report.save_figures(sys.argv[2])
"""
    command = [
        sys.executable,
        "-c",
        script,
        write(paired(20, 0, 40), family=[n // 2 for n in range(40)]),
        tmp_path / "figures",
    ]
    last = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()[-1]
    assert "needs matplotlib. Install it" in last


def test_the_exit_status_tells_complete_from_unfinished_from_bad(write, tmp_path):
    whole, partial = write(paired(1, 0, 3)), write({"retry": [1, 2], "method": [1, ...]})
    result = vrl(whole, "--trials", 3, "--format", "json")
    assert (result.exit_code, json.loads(result.output)) == (0, vrl_core.report(whole, trials=3))
    assert vrl(partial, "--trials", 3).exit_code == 1
    for arguments, words in [
        ([tmp_path / "absent"], "does not exist"),
        ([tmp_path], "there is no run"),
        ([whole, "--trials", 0], "from 1 to 1000"),
        ([whole, "--trials", 3, "--labels", whole], "no verifier"),
        ([whole, "--trials", 3, "--out", whole], "Name another file"),
        ([whole, "--trials", 3, "--out", whole / "report.md"], "cannot write"),
    ]:
        result = vrl(*arguments)
        assert (result.exit_code, words in result.stderr) == (2, True), result.output


def test_a_files_ending_picks_the_format_and_its_figures_are_found_from_it(write, tmp_path):
    out = tmp_path / "paper" / "report.md"
    vrl(write(paired(1, 0, 3)), "--trials", 1, "--out", out, "--figures", tmp_path / "my figures")
    assert "(../my%20figures/forest.svg)" in out.read_text(encoding="utf-8")


def test_a_console_that_lacks_a_character_still_gets_the_report(write):
    table = write({"retry": [1], "日本": [1]})
    command = [sys.executable, "-m", "vrl_core", "report", table, "--trials", "2"]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert (done.returncode, b"unclear" in done.stdout) == (0, True)


def test_text_is_not_written_to_a_file_that_is_named_as_something_else(write, tmp_path):
    table, out = write(paired(1, 0, 3)), tmp_path / "a.csv"
    result = vrl(table, "--trials", 3, "-o", out)
    assert (result.exit_code, ".json, .md" in result.stderr, out.exists()) == (2, True, False)
    assert vrl(table, "--trials", 3, "-o", tmp_path / "a.log", "--format", "text").exit_code == 0


@pytest.mark.parametrize("first", [None, 1])
def test_the_axis_of_cases_solved_stays_between_0_and_100(analyse, first):
    page = analyse({"retry": [first] * 3, "method": [first] * 3}).render("html")
    [svg] = [s for s in re.findall("<svg.*?</svg>", page, re.DOTALL) if "cases solved" in s]
    figure = ElementTree.fromstring(svg)
    groups = [group for group in figure.iter() if group.get("id", "").startswith("ytick")]
    ticks = [float("".join(group.itertext()).replace("\N{MINUS SIGN}", "-")) for group in groups]
    assert 0 <= min(ticks) < max(ticks) <= 100
    assert (100 if first else 0) in ticks
    assert "1e" not in "".join(figure.itertext())


def test_a_report_survives_pickling(analyse):
    report = analyse(paired(1, 0, 3))
    copy = pickle.loads(pickle.dumps(report))
    assert (copy, copy.render()) == (report, report.render())
