"""`vrl verify` and the viewer's pictures, on a run from an earlier version of its environment."""

import contextlib

import pytest

from tests.studies import run, save, study, vrl
from vrl_core.runtime.store.reader import Run
from vrl_core.tools.view.pictures import Replayer
from vrl_core.tools.view.queries import Unavailable

SOURCE = """
import contextlib, attrs
from vrl_core import Episode, StepResult
from vrl_core.testing import Doors

REMARK, BRIEF, PAGE, VALID, REWARD, SUCCESS = {settings!r}

@attrs.define
class Visit(Episode):
    wall: str
    task: str = "Look."
    observation: str = "A hall."

    async def step(self, action):
        text = REMARK + PAGE + self.wall
        return StepResult(
            text, done=True, brief=BRIEF, valid=VALID, reward=REWARD, success=SUCCESS
        )

    async def picture(self):
        return b"a picture"

@attrs.define
class Hall(Doors):
    wall: str = {wall!r}

    @contextlib.asynccontextmanager
    async def open(self, case, trial):
        yield Visit(self.wall)
"""
NOTED = {"remark": "Note: it is dark.\n", "brief": "Note: it is dark."}
REFUSED = {"remark": "Error: no.\n", "valid": False}
REWORDED = {"remark": "Error: not so.\n", "brief": "Error: not so.", "valid": False}


def write_environment(
    path, remark="", brief=None, page="Paint:\n", valid=True, reward=0.0, success=False, wall="red"
):
    settings = (remark, brief, page, valid, reward, success)
    path.write_text(SOURCE.format(settings=settings, wall=wall))


@pytest.fixture
def stored(tmp_path):
    """Store a run with one version of the environment, and leave another in its place."""

    def store(then, now):
        write_environment(tmp_path / "hall.py", **then)
        path = save(study(environment={"plugin": "hall.py:Hall", "rooms": 1}, trials=1), tmp_path)
        out = run(path, tmp_path / "run").path
        write_environment(tmp_path / "hall.py", **now)
        return out

    return store


def has_last_picture(out):
    with Run(out) as opened:
        [pair] = opened.pairs()
        record = opened.study.environments[pair.environment]
        arms = opened.study.arms(pair.environment)
        [trial] = [each for arm in arms for each in opened.trials(pair.id, arm)]
    with contextlib.closing(Replayer(out, None)) as replayer:
        try:
            return replayer.picture(pair, record, trial.played, 1) == b"a picture"
        except Unavailable:
            return False


@pytest.mark.parametrize(
    ("then", "now", "same_page"),
    [
        ({}, NOTED, True),
        ({}, REWORDED, True),
        (REFUSED, REWORDED, True),
        ({}, {"wall": "blue"}, True),
        ({}, {**NOTED, "page": "Paper:\n"}, False),
        ({}, {"remark": "Note: it is dark.\n"}, False),
        ({"page": "Old\nPaint:\n"}, REWORDED, False),
        (REFUSED, NOTED, False),
        ({"brief": "Done."}, NOTED, False),
        (NOTED, {"remark": "Note: it is light.\n", "brief": "Note: it is light."}, False),
    ],
)
def test_only_a_new_remark_or_default_is_no_difference(stored, then, now, same_page):
    out = stored(then, now)
    assert vrl("verify", out).exit_code == (0 if same_page else 1)
    assert has_last_picture(out) == same_page


@pytest.mark.parametrize("change", [{"reward": 0.5}, {"success": True}])
def test_a_new_remark_hides_no_change_in_the_outcome(stored, change):
    assert "success and reward are recorded" in vrl("verify", stored({}, NOTED | change)).output


def test_a_named_study_gets_the_former_default_unless_it_sets_the_option(stored, tmp_path):
    out = stored({}, {"wall": "blue"})
    assert vrl("verify", out, "--study", tmp_path / "study.toml").exit_code == 0
    explicit = study(environment={"plugin": "hall.py:Hall", "rooms": 1, "wall": "blue"})
    assert vrl("verify", out, "--study", save(explicit, tmp_path)).exit_code == 1


def test_a_former_default_that_names_code_is_refused_though_the_config_is_trusted(stored):
    out = stored({"wall": "theirs:Code"}, {})
    assert "it would run theirs:Code" in vrl("verify", out).stderr
