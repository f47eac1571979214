import re
import shutil
from pathlib import Path

import pytest

import vrl_core
from tests.loopback import Loopback
from tests.models.tiny_models import save
from tests.studies import trials, vrl

EXAMPLES = Path(__file__).parents[2] / "examples"
LOCAL_LINES = re.compile(r"^\[models\.local\]\n.*\n", re.MULTILINE)


@pytest.mark.slow
def test_the_quickstart_runs_locally_and_then_hosted_after_the_two_lines(tmp_path, monkeypatch):
    study = Path(shutil.copy(EXAMPLES / "quickstart.toml", tmp_path))
    original = study.read_text(encoding="utf-8").replace("trials = 3", "trials = 2")
    original = original.replace("[environments.miniwob]", "[environments.miniwob]\nlimit = 3")
    save(tmp_path / "tiny", max_position_embeddings=16_000)
    local = original.replace("[models.local]", '[models.local]\nfolder = "tiny"\nthreads = 1')
    study.write_text(local, encoding="utf-8")
    result = vrl("run", study)
    assert result.exit_code == 0
    assert "diagnostic" in result.stdout
    played = trials(tmp_path / "runs" / "quickstart")
    assert all(step["action"].startswith("click_") for each in played for step in each["steps"])
    assert {each["condition"] for each in played if each["guidance"]} == {"reflexion", "vex2"}

    advice = (EXAMPLES / "quickstart" / "next.txt").read_text()
    first, second = re.findall(r"^    (.*\n)", advice, re.MULTILINE)
    with Loopback(lambda request: 'Action: press("space")') as server:
        hosted = f'{first}{second}base_url = "{server.url}"\n'
        study.write_text(LOCAL_LINES.sub(hosted, original), encoding="utf-8")
        monkeypatch.setenv("OPENAI_API_KEY", "not-a-key")
        assert vrl_core.run(study).complete
    rooms = [r.body.get("max_completion_tokens") or r.body["max_tokens"] for r in server.answered]
    assert min(rooms) >= 256
    assert max(rooms) >= 4096
