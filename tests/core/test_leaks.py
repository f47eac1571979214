"""A plugin that carries state from one case to another is refused before any call."""

import asyncio
import sys
import threading
import time

import pytest

from tests.core.stand_ins import never_solved
from tests.studies import run, save, study, vrl
from vrl_core import ConfigError, CrossTrialUpdate
from vrl_core.runtime.play import forked

LEAKY = {
    "module": "LESSONS = []\nclass Mine(CrossTrialUpdate):\n    store = lambda s, ctx: LESSONS\n",
    "class": "class Mine(CrossTrialUpdate):\n    all = []\n    store = lambda s, ctx: s.all\n",
    "by task": "BY = {}\nclass Mine(CrossTrialUpdate):\n"
    "    store = lambda s, ctx: BY.setdefault(ctx.task, [])\n",
    "helper": "import os\nclass Mine(CrossTrialUpdate):\n"
    "    store = lambda s, ctx: vars(os).setdefault(ctx.task, [])\n",
    "closure": "class Mine(CrossTrialUpdate):\n    store = lambda s, ctx, kept=[]: kept\n",
}
LEARNS = """\
    async def learn(self, failure, ctx):
        self.store(ctx).append((await ctx.model.complete(failure.transcript)).text)
    async def advise(self, ctx):
        return "\\n".join(self.store(ctx)[-2:])
"""


@pytest.mark.parametrize("where", LEAKY)
def test_a_leak_between_cases_is_refused_before_any_call(tmp_path, where):
    source = f"from vrl_core import CrossTrialUpdate\n{LEAKY[where]}{LEARNS}"
    (tmp_path / "mine.py").write_text(source)
    path = save(study({"mine": {"update": "mine.py:Mine"}}), tmp_path)
    result = vrl("run", path, "--out", tmp_path / "run")
    assert result.exit_code == 2
    assert "conditions.mine" in result.stderr
    assert "leaks" in result.stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "parse",
    [
        "[json.loads(text)['lesson']]",
        "json.loads(text)['tips']",
        "[each['content'] for each in json.loads(text)['operations']]",
        "re.findall('<note>(.*)</note>', text)",
        "[text] if text.startswith('New tip: ') else []",
        "re.match('^TIP: *(.+)', text).groups()",
    ],
)
def test_a_leak_is_found_in_an_update_that_cannot_learn_from_prose(tmp_path, parse):
    (tmp_path / "mine.py").write_text(
        "import contextlib, json, re, vrl_core\nLESSONS = []\n"
        "class Mine(vrl_core.CrossTrialUpdate):\n"
        "    async def advise(self, ctx):\n"
        "        text = (await ctx.model.complete('Advise.')).text\n"
        f"        with contextlib.suppress(Exception): LESSONS.extend({parse})\n"
        "        return ' '.join(LESSONS[-9:])\n"
    )
    with pytest.raises(ConfigError, match="leaks from one case to another, probably through LES"):
        run(save(study({"mine": {"update": "mine.py:Mine"}}), tmp_path), tmp_path / "run")


@pytest.mark.skipif(sys.platform != "linux", reason="only there is the rehearsal kept apart")
def test_a_log_that_all_cases_share_is_no_leak_and_sees_no_made_up_case(tmp_path):
    log = []

    class Logging(CrossTrialUpdate):
        async def advise(self, ctx):
            log.append(ctx.task)
            return f"It is {time.time()} in: {ctx.task}"

    assert run(study({"l": {"update": Logging}}, answer=never_solved), tmp_path).complete
    assert len(log) == 4 * 2


def test_a_plugin_that_is_slow_to_check_is_checked_all_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr(forked, "PATIENCE_SECONDS", 0.01)
    tasks = []

    class Slow(CrossTrialUpdate):
        async def advise(self, ctx):
            await asyncio.sleep(0.02)
            tasks.append(ctx.task)
            return " ".join(tasks)

    with pytest.raises(ConfigError, match="leaks from one case to another"):
        run(study({"slow": {"update": Slow}}), tmp_path)


def test_a_plugin_whose_check_never_ends_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(forked, "PATIENCE_SECONDS", 0.05)
    test_ended = threading.Event()

    class Stuck(CrossTrialUpdate):
        async def advise(self, ctx):
            test_ended.wait()

    with pytest.raises(ConfigError, match=r"did not end .* raise limits\.plugin_seconds"):
        run(study({"stuck": {"update": Stuck}}, limits={"plugin_seconds": 0.1}), tmp_path)
    test_ended.set()
