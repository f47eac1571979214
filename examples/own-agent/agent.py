"""An agent that knows nothing of vrl, and the few lines that make it an Actor."""

from vrl_core import Actor


def my_agent(ask, act, briefing):
    """Plans once, then acts. `ask` calls a model, and `act` returns an observation."""
    log = [briefing, "Plan: " + ask(f"{briefing}\nWrite a short plan.", planning=True)]
    while True:
        reply = ask("\n".join([*log, "Reply with the next action alone."]))
        log += [f"> {reply}", act(reply)]


class MyAgent(Actor):
    """My own agent. A plain `def` gets a thread of its own, on which calls simply block."""

    def play(self, trial):
        def ask(prompt, planning=False):
            # Each reply under the role "actor" has to lead to an action, or it costs a step.
            return trial.model.complete(prompt, role="planner" if planning else "actor").text

        def act(reply):
            actions = trial.read(reply.split("Action:")[-1])
            return trial.step(actions[0]) if actions else trial.skip("That was not an action.")

        # The loop needs no exit: vrl ends it when the episode or the budget does.
        my_agent(ask, act, f"{trial.rules}\n{trial.guidance}\n{trial.task}\n{trial.observation}")

    def side_calls(self, steps):
        return 1
