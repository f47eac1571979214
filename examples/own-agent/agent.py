"""An agent that knows nothing of vrl, and the few lines that make it an Actor."""

from vrl_core import Actor, read_move


def my_agent(ask, act, briefing):
    """Plans once, then acts. `ask` returns a model's reply, and `act` an observation."""
    plan = ask(f"{briefing}\nWrite a short plan.", planning=True)
    log = [briefing, f"Plan: {plan.text}"]
    while True:
        reply = ask("\n".join([*log, "Reply with the next action alone."]))
        log += [f"> {reply.text}", act(reply)]


class MyAgent(Actor):
    """My own agent. A plain `def` gets a thread of its own, on which calls simply block."""

    def play(self, trial):
        def ask(prompt, planning=False):
            # Each reply under the role "actor" has to lead to an action, or it costs a step.
            return trial.model.complete(prompt, role="planner" if planning else "actor")

        def act(reply):
            move = read_move(reply, trial.read)
            if not move.actions:
                return trial.skip(move.remark)
            return "\n".join(trial.step(action) for action in move.actions)

        # The loop needs no exit: vrl ends it when the episode or the budget does.
        my_agent(ask, act, f"{trial.rules}\n{trial.guidance}\n{trial.task}\n{trial.observation}")

    def side_calls(self, steps):
        return 1
