"""`vrl view --save`: the page, the report and every answer that the page may ask for, as files."""

import base64
import hashlib
import html
import json
import re
import shutil
from pathlib import Path

import vrl_core
from vrl_core.contract.errors import ConfigError
from vrl_core.runtime.store import browsing
from vrl_core.runtime.store.reader import Run
from vrl_core.runtime.store.records import Pair
from vrl_core.tools.report.api import Report
from vrl_core.tools.view.anonymous import Anonymiser
from vrl_core.tools.view.anonymous_html import clean_page
from vrl_core.tools.view.headline import headline
from vrl_core.tools.view.local_names import anonymiser_for
from vrl_core.tools.view.queries import Query
from vrl_core.tools.view.routes import DATA, PAGE
from vrl_core.tools.view.saved_answers import AnswerFile, Parameters

_SERVED_SCRIPT = '<script type="module" src="main.js"></script>'
_START = 'import "main.js";'


def save(run: Path, folder: Path) -> Path:
    """Write the viewer into a new or empty folder, and return the file to open."""
    with Run(run) as snapshot:
        anonymiser = anonymiser_for(snapshot)
        try:
            if folder.exists() and (folder.is_file() or any(folder.iterdir())):
                raise ConfigError(f"--save: {folder} is in use. Name a new or an empty folder.")
            _fill(folder, snapshot, anonymiser)
        except OSError as error:
            raise ConfigError(
                f"--save: cannot write to {folder}: {error.strerror}. Name another folder."
            ) from None
    return folder / "index.html"


def _fill(folder: Path, run: Run, anonymiser: Anonymiser) -> None:
    """Write all the files. After a failure the folder is empty, so the command can be repeated."""
    report, page = _report(run.path)
    page = clean_page(page, anonymiser)
    (folder / "data").mkdir(parents=True)
    try:
        _Answers(run, anonymiser, folder / "data").write(report)
        (folder / "report.html").write_text(page, encoding="utf-8", errors="replace")
        _write_page(folder)
    except BaseException:
        shutil.rmtree(folder / "data")
        for file in folder.iterdir():
            file.unlink()
        raise


def _report(run: Path) -> tuple[Report | None, str]:
    """Return the report, if there is one, and the page to save for it."""
    try:
        report = vrl_core.report(run)
        return report, report.render("html")
    except ConfigError as error:  # A run that has no report yet still has transcripts.
        return None, f'<!DOCTYPE html><meta charset="utf-8"><p>{html.escape(str(error))}</p>'


class _Answers:
    """Writes one file for the study, one for each setting, and two for each pair."""

    def __init__(self, run: Run, anonymiser: Anonymiser, folder: Path) -> None:
        self._run, self._anonymiser, self._folder = run, anonymiser, folder

    def write(self, report: Report | None) -> None:
        index = AnswerFile(self._anonymiser)
        self._add(index, "study", {})
        index.add("headline", {}, headline(report))
        for number, (environment, model) in enumerate(self._run.study.settings):
            setting = {"environment": environment, "model": model}
            index.add("file", setting, f"setting-{number}")
            self._write_setting(setting, f"setting-{number}")
        index.write(self._folder / "study.js")

    def _write_setting(self, setting: dict[str, str], name: str) -> None:
        file = AnswerFile(self._anonymiser)
        self._add(file, "grid", setting)
        self._add(file, "tasks", setting)
        for pair in self._run.pairs():
            if (pair.environment, pair.model) == (setting["environment"], setting["model"]):
                named: Parameters = {**setting, "case": pair.case, "repeat": pair.repeat}
                file.add("file", named, f"case-{pair.id}")
                self._write_pair(pair, named)
        file.write(self._folder / f"{name}.js")

    def _write_pair(self, pair: Pair, named: Parameters) -> None:
        """Write a pair's full texts apart from its summary, so that a case opens quickly."""
        run, folder = self._run, self._folder
        summary, full = AnswerFile(self._anonymiser), AnswerFile(self._anonymiser)
        self._add(summary, "case", named)
        summary.write(folder / f"case-{pair.id}.js")
        for arm, trial in run.summaries(pair.id):
            self._add(full, "trial", {**named, "arm": arm, "trial": trial})
        for call in browsing.answered_calls(run, pair.id):
            self._add(full, "call", {**named, "id": call})
        pictured = browsing.pictured_steps(run, pair.id)
        for number, ((arm, trial), steps) in enumerate(pictured.items()):
            for step in steps:
                name = f"case-{pair.id}-{number}-{step}.png"
                (folder / name).write_bytes(run.image(pair.id, arm, trial, step) or b"")
                full.add("picture", {**named, "arm": arm, "trial": trial, "step": step}, name)
        full.write(folder / f"case-{pair.id}-full.js")

    def _add(self, file: AnswerFile, name: str, parameters: Parameters) -> None:
        values = {key: [str(value)] for key, value in parameters.items()}
        query = Query(values | {"show": list(self._run.study.conditions)})
        file.add(name, parameters, DATA[f"/api/{name}"](self._run, query))


def _write_page(folder: Path) -> None:
    """Browsers load no module from a file, so the page holds its modules in an import map."""
    modules = {}
    for file in sorted(PAGE.iterdir()):
        if file.suffix == ".js":
            source = re.sub(r'"\./(\w+\.js)";', r'"\1";', file.read_text(encoding="utf-8"))
            modules[file.name] = f"data:text/javascript;base64,{_base64(source.encode())}"
        elif file.suffix in (".css", ".svg"):
            shutil.copyfile(file, folder / file.name)
    modules["server.js"] = modules.pop("folder.js")
    import_map = json.dumps({"imports": modules})
    allowed = " ".join(
        f"'sha256-{_base64(hashlib.sha256(script.encode()).digest())}'"
        for script in (import_map, _START)
    )
    policy = (
        "default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'self';"
        f" img-src 'self' data:; script-src 'self' data: {allowed}"
    )
    scripts = (
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        f'  <script type="importmap">{import_map}</script>\n'
        f'  <script type="module">{_START}</script>'
    )
    page = (PAGE / "index.html").read_text(encoding="utf-8")
    (folder / "index.html").write_text(page.replace(_SERVED_SCRIPT, scripts), encoding="utf-8")


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
