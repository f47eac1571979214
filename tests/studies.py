"""Small studies for tests, and ways to run them and to read what they stored."""

import json

import tomli_w
from click.testing import CliRunner

import vrl_core
from vrl_core.cli import main
from vrl_core.contract.codec import digest
from vrl_core.runtime.store.reader import Run
from vrl_core.testing import ScriptedModel
from vrl_core.tools.export.lines import call_lines, trial_lines


def study(conditions=None, *, answer=None, model=None, environment=None, limits=None, **keys):
    """By default: retry on four rooms of `doors`, three trials, and a model that guesses."""
    if answer:  # a subclass, since a copy of the options would copy what the function records
        model = {"plugin": answering(answer), **(model or {})}
    return {
        "trials": 3,
        "environments": {"doors": environment or {"rooms": 4}},
        "models": {"m": model or {"plugin": "scripted"}},
        "conditions": conditions or {"retry": {}},
        "limits": {"backoff_seconds": 0.001, **(limits or {})},
        **keys,
    }


def answering(answer):
    class Answering(ScriptedModel):
        async def generate(self, request):
            return await ScriptedModel(answer=answer, seconds=self.seconds).generate(request)

    return Answering


def served_by(server, **options):
    return {"plugin": "openai", "model": "stand-in", "base_url": server.url, **options}


def guess(request):
    """For a loopback server: a reply that depends on the prompt alone."""
    return f"Action: open {digest(request.text)[0] % 4 + 1}"


def prompt(request):
    return "\n".join(message.content for message in request.messages)


def run(config, out, **options):
    return vrl_core.run(config, out, progress=False, **options)


def save(config, folder, name="study.toml"):
    (folder / name).write_text(tomli_w.dumps(config), encoding="utf-8")
    return folder / name


def trials(out):
    with Run(out) as stored:
        return json.loads(json.dumps(list(trial_lines(stored))))


def calls(out):
    with Run(out) as stored:
        return list(call_lines(stored, text=True))


def vrl(*arguments):
    """The command, in this process. An exception that would be a traceback is raised."""
    return CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)


def install(folder, package, source):
    """Lay out a distribution with a `vrl` entry point in `folder`, to be put on the path."""
    module = package.replace("-", "_")
    info = folder / f"{module}-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[vrl]\n{module} = {module}\n")
    (folder / f"{module}.py").write_text(source)


def is_actors(request):
    return request.messages[0][0] == "system"
