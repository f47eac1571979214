"""Studies against a loopback server that misbehaves, and what they should have come to."""

import random
import re

from tests.loopback import Answer
from tests.studies import calls, run, served_by, study, trials


def solve(request):
    """Opens the right door at once, and answers anything else with a word."""
    room = re.search(r"in room (\d+)\.", request.text)
    return f"Action: open {random.Random(room[1]).randint(1, 4)}" if room else "OK"


def wander(request):
    """Looks round for ever, so that the history grows."""
    return "Thought: " + "I still do not know, so I had better look again. " * 3 + "\nAction: look"


def play(server, out, *, model=None, environment=None, limits=None, **keys):
    model = served_by(server, **(model or {}))
    config = study(model=model, environment=environment, limits=limits, **{"trials": 1, **keys})
    return run(config, out)


def solved(out):
    return {line["case"]: line["success"] for line in trials(out)}


def controls(out):
    return [call for call in calls(out) if call["role"] == "control"]


def used(out):
    """The calls whose replies reached a plugin."""
    return [call for call in calls(out) if not call.get("void")]


def answered(request, **fields):
    return Answer(solve(request), **fields)
