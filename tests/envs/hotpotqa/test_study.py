import itertools
import re

from click.testing import CliRunner

import vrl_core
from tests.envs.hotpotqa.questions import records, write_questions
from tests.envs.hotpotqa.wiki import serve_wiki
from tests.loopback import Loopback
from vrl_core.cli import main
from vrl_core.runtime.resume.description import rules_digest
from vrl_plugins_envs.hotpotqa import HotPotQA


def prompts_of_a_study(folder, search, **options):
    """Each trial searches once and answers wrongly."""

    def answer(request):
        if "# How to reply" not in request.text:
            return "Look harder."
        return "Action: Finish[unsure]" if len(request.messages) > 2 else f"Action: {search()}"

    with Loopback(answer) as server:
        study = {
            "trials": 2,
            "limits": {"backoff_seconds": 0.01},
            "environments": {"hotpotqa": options},
            "models": {"m": {"plugin": "openai", "model": "m", "base_url": server.url}},
            "conditions": {"retry": {}, "reflexion": {}, "vex2": {}},
        }
        result = vrl_core.run(study, folder / "run", progress=False)
    assert result.complete and not result.errors
    return [request.text for request in server.answered]


def test_no_answer_label_or_f1_reaches_a_prompt(tmp_path):
    hidden = {
        "answer": "unsure GOLD",
        "supporting_facts": [["Tarn (film)", "LABEL"]],
        "level": "LABEL",
    }
    data = write_questions(tmp_path, [row | hidden for row in records()])
    prompts = prompts_of_a_study(tmp_path, lambda: "Search[Tarn]", data=data)
    assert any("The answer is wrong." in prompt for prompt in prompts)
    assert not [prompt for prompt in prompts if re.search(r"GOLD|LABEL|0\.6[67]", prompt)]
    assert "own ten paragraphs" in " ".join(str(vrl_core.report(tmp_path / "run")).split())


def test_all_conditions_read_one_copy_of_a_changing_wikipedia(tmp_path):
    edits = itertools.count()

    def search():
        wiki.pages["Kelmar Bridge"] = f"Edit {next(edits)}."
        return "Search[Kelmar Bridge]"

    with serve_wiki() as wiki:
        wiki.faults.append((503, {"Retry-After": "0"}, ""))
        live = {"corpus": "wikipedia", "api_url": wiki.url, "requests_per_second": 100}
        prompts = prompts_of_a_study(tmp_path, search, data=write_questions(tmp_path), **live)
        wiki.pages.clear()
        verified = CliRunner().invoke(main, ["verify", str(tmp_path / "run")])
    assert verified.exit_code == 0, verified.output
    assert len(set(re.findall(r"Edit \d+", "".join(prompts)))) == 1
    assert (len(wiki.requests), next(edits)) == (2, 3 * 4)


def test_its_rules_and_examples_have_the_digest_by_which_a_run_of_0_1_0_resumes():
    assert rules_digest(HotPotQA()) == "f573725cb792"
