"""An agent that drops its guidance would make every method seem to gain nothing."""

import time

import attrs
import pytest

from tests.endpoint.agents import ask, client_of
from tests.studies import run, study
from vrl_core import Actor, ConfigError
from vrl_core.runtime.play import forked
from vrl_core.testing import check


@attrs.define
class ToolLoop(Actor):
    """Its tools are no actions. It acts on the first reply that calls none."""

    guided: bool = True
    tools: int = 1
    raises: str = "never"

    def play(self, trial):
        text = f"{trial.guidance} {trial.task}" if self.guided else trial.task
        messages = [{"role": "user", "content": text}]
        tools = [{"type": "function", "function": {"name": f"t{n}"}} for n in range(self.tools)]
        with client_of(trial.endpoint) as client:
            for _ in range(3):
                completion = client.chat.completions.create(
                    model="m", messages=messages, tools=tools
                )
                message = completion.choices[0].message
                if not message.tool_calls:
                    trial.step(message.content or "look")
                    return
                if self.raises == "in a tool":
                    raise ValueError("bad arguments")
                result = {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "4"}
                messages += [message, result]
        if self.raises == "at its last turn":
            raise RuntimeError("too many turns")


class Forgetful(Actor):
    def play(self, trial):
        trial.step(ask(trial.endpoint, trial.task))


class Counting(Actor):
    def play(self, trial):
        trial.step(ask(trial.endpoint, f"{trial.task} You have {len(trial.guidance)} hints."))


@pytest.mark.parametrize(
    ("actor", "method"),
    [
        (Forgetful, {"update": "reflexion"}),
        (Forgetful, {"memory": "recent"}),
        ({"plugin": ToolLoop, "guided": False, "raises": "in a tool"}, {"update": "reflexion"}),
    ],
)
def test_an_agent_that_never_reads_its_guidance_is_refused_before_the_run(tmp_path, actor, method):
    conditions = {"retry": {"actor": actor}, "mine": {"actor": actor, **method}}
    with pytest.raises(ConfigError, match=r"conditions\.mine: .* never reads trial\.guidance"):
        run(study(conditions, environment={"rooms": 9}), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_one_that_is_slow_to_check_is_refused_all_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr(forked, "PATIENCE_SECONDS", 0.01)

    class Slow(Forgetful):
        def play(self, trial):
            time.sleep(0.05)
            super().play(trial)

    with pytest.raises(ConfigError, match=r"never reads trial\.guidance"):
        run(study({"reflexion": {"actor": Slow}}), tmp_path)


def test_it_may_play_where_there_is_no_guidance(tmp_path):
    planned = study({"retry": {"actor": Forgetful}}, limits={"tokens": 10**6})
    assert run(planned, tmp_path).complete


def test_one_that_may_use_its_guidance_in_another_way_plays_after_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="put it in no prompt"):
        assert run(study({"reflexion": {"actor": Counting}}), tmp_path).complete


@pytest.mark.parametrize("options", [{"raises": "at its last turn"}, {"tools": 5}])
def test_an_agent_whose_tools_are_no_actions_passes_the_checks(options):
    check("actor", ToolLoop, **options)
