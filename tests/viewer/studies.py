"""Small runs whose outcomes follow from their scripts.

In `doors`, an Actor with no guidance always opens door 1. A planner names the door after the
last one tried, so `vex2` solves a room on the trial whose number is the prize's door.
"""

import contextlib
import io
import random
import re

import attrs
from PIL import Image

import vrl_core
from vrl_core import Case, Episode, Reply, Scheduler, StepResult, Usage
from vrl_core.testing import Doors

ROOMS = 20
PLAN = """## Tree
- Which door?
  - [next, {remaining}] Try door {door}.
  - [parked, 0] Open door 1 again.

## Directions for the next trial
Open the door."""


def prize(room):
    return random.Random(str(room)).randint(1, 4)


def rooms_with(*doors):
    return [str(room) for room in range(ROOMS) if prize(room) in doors]


def answer(request):
    text = "\n".join(message.content for message in request.messages)
    if text.startswith("You plan"):
        remaining = re.findall(r"R = (\d+)", text)[-1]
        return PLAN.format(remaining=remaining, door=text.count("<failed_trial ") + 1)
    if request.max_tokens == 256:
        return "It has only looked around.\nVerdict: off course"
    if len(request.messages) == 2:
        return "Thought: First I look.\nAction: look"
    door = re.findall(r"Try door (\d)", text) or ["1"]
    return f"Thought: Door {door[0]} it is.\nAction: open {door[0]}"


def study(**changes):
    return {
        "trials": 3,
        "environments": {"doors": {"rooms": ROOMS}},
        "models": {"scripted": {"answer": answer}},
        "conditions": {"retry": {}, "vex2": {}},
    } | changes


def run(folder, **changes):
    return vrl_core.run(study(**changes), out=folder, progress=False).path


MARKDOWN_PLAN = """### **Evidence**
- **Established:** door 1 hides nothing.

### **Tree**
1. **Which door?**
   - **[next, {remaining}]** Try door {door}, and read
     the sign beside it first.
   - `[parked, 0]` Open door 1 again.

### **Directions for the next trial**
Open the door."""
NO_JSON = "I would rather not add anything."


def priced_answer(request):
    """Like `answer`, with reasoning, plans in Markdown, and a curator who gives no JSON."""
    text = "\n".join(message.content for message in request.messages)
    reply = answer(request)
    if text.startswith("You plan"):
        remaining, door = re.search(r"next, (\d+)\] Try door (\d+)", reply).groups()
        reply = MARKDOWN_PLAN.format(remaining=remaining, door=door)
    elif len(request.messages) == 1:
        reply = NO_JSON if "operations" in text else "Door 1 was wrong."
    return Reply(reply, Usage(1000, 100, reasoning_tokens=40), reasoning="Let me weigh the doors.")


@attrs.define
class Late(Scheduler):
    """It withholds the advice from trials 2 and 3."""

    async def expose(self, advice, ctx):
        return advice if ctx.trial > 3 else ""


@attrs.define
class FirstLine(Scheduler):
    async def expose(self, advice, ctx):
        return advice.splitlines()[0]


@attrs.define
class Diary(vrl_core.CrossTrialUpdate):
    async def advise(self, ctx):
        return "\n".join(f"Trial {failure.trial} failed." for failure in ctx.failures)


def priced_run(folder):
    """Eight conditions, and two environments that share no case."""
    return run(
        folder,
        trials=4,
        repeats=3,
        environments={
            "hall": {"plugin": "doors", "cases": rooms_with(1)[:1]},
            "doors": {"cases": rooms_with(2)[:1] + rooms_with(4)[:1]},
        },
        models={"scripted": {"answer": priced_answer, "price": {"input": 1, "output": 10}}},
        conditions={
            "retry": {},
            "vex2": {},
            "ace": {},
            "diary": {"update": Diary},
            "late": {"update": Diary, "scheduler": Late},
            "cut": {"update": Diary, "scheduler": FirstLine},
            "again": {"update": "retry"},
            "last": {"update": "retry"},
        },
    )


@attrs.define
class Painting(Episode):
    """A room whose picture's colour tells its trial and step."""

    room: Episode
    trial: int
    steps: int = 0
    task = property(lambda self: self.room.task)
    observation = property(lambda self: self.room.observation)

    async def step(self, action):
        self.steps += 1
        return await self.room.step(action)

    async def picture(self):
        png = io.BytesIO()
        Image.new("RGB", (8, 8), (self.trial, self.steps, 0)).save(png, "PNG")
        return png.getvalue()


@attrs.define
class Painted(Doors):
    stored: bool = True

    @property
    def shows_pictures(self):
        return self.stored

    @contextlib.asynccontextmanager
    async def open(self, case, trial):
        async with Doors.open(self, case, trial) as room:
            yield Painting(room, trial)


HOSTILE = "<script>window.ran=1</script><img src=x onerror='window.ran=1'>&amp;\"'#%/"


class Echo(Episode):
    task = observation = HOSTILE

    async def step(self, action):
        return StepResult(HOSTILE, scores={HOSTILE: 0.5})


@attrs.define
class Hostile(Doors):
    action_pattern = r"<.*"

    def cases(self):
        return [Case(HOSTILE, HOSTILE)]

    @contextlib.asynccontextmanager
    async def open(self, case, trial):
        yield Echo()
