"""How much model input is saved on MiniWoB by short rules and by showing a block's last page.

The paper's five conditions play its 64 families for two trials. The scripted model sends the tests'
solvers' actions: their wrong solution in the first trial, where the family has one, and their right
one in the second. A block ends where an action brings new elements onto the page, since a model
would have to look at them. The peer sends what 0.1.0 did: its rules, a page for every action, and
no notes.

--full plays the paper's ten episodes of each family. Without it there is one.
"""

import asyncio
import collections
import contextlib
import re
import sys
import tempfile
from pathlib import Path

import attrs

from benchmarks.figures import show
from benchmarks.scale import CONDITIONS
from tests.envs.miniwob import paper_solvers  # noqa: F401 (it registers them)
from tests.envs.miniwob.play import play
from tests.studies import prompt, run, study
from vrl_core import Episode, Reply
from vrl_plugins_envs.miniwob import MiniWoB

LESSON = '<cheatsheet>Read the task.</cheatsheet> {"operations": [{"content": "Read the task."}]}'


def without_note(observation):
    return re.sub(r"\ANote: .*\n", "", observation)


class EarlierRules(MiniWoB):
    @property
    def rules(self):
        return Path(__file__).with_name("blocks_peer_rules.txt").read_text(encoding="utf-8")


class PageForEveryAction(EarlierRules):
    @contextlib.asynccontextmanager
    async def open(self, case, trial):
        async with super().open(case, trial) as episode:

            class Unabridged(Episode):
                task, observation = episode.task, episode.observation

                async def step(self, action):
                    result = await episode.step(action)
                    page = without_note(result.observation)
                    return attrs.evolve(result, observation=page, brief=None)

            yield Unabridged()


def in_blocks(played):
    """Split a solution after each action that adds an element to the page."""
    pages = [without_note(page) for page in played.observations[1:]]
    elements = [collections.Counter(re.findall(r"<(\w+)", page)) for page in pages]
    blocks = [[]]
    for action, before, after in zip(played.actions, elements, elements[1:], strict=False):
        blocks[-1].append(action)
        if after - before:
            blocks.append([])
    return [block for block in blocks if block]


async def first_trial(environment, case):
    with contextlib.suppress(RuntimeError):  # The solver finds no wrong answer on this page.
        played = await play(environment, case.id, wrong=True)
        if played.done:
            return played
    return await play(environment, case.id)


async def scripts(episodes):
    """Return the blocks to send, by the start of the trial and whether it is the first."""
    environment, found = MiniWoB(episodes=episodes), {}
    try:
        for case in environment.cases():
            first = await first_trial(environment, case)
            for trial, played in enumerate([first, await play(environment, case.id, trial=2)], 1):
                start = "{}\n\nObservation 0: {}".format(*played.observations[:2])
                found[start, trial] = in_blocks(played)
    finally:
        await environment.close()
    return found


def input_characters(plugin, episodes, known):
    characters = collections.Counter()

    def answer(request):
        is_actor = request.messages[0].role == "system"
        characters["Actor" if is_actor else "writer"] += len(prompt(request))
        if not is_actor:
            return LESSON
        guidance, _, start = request.messages[1].content.rpartition("Task: ")
        # Where both trials start alike, `retry` cannot tell them apart, and fails again.
        trial = 2 if guidance or (start, 1) not in known else 1
        blocks, turn = known.get((start, trial), []), len(request.messages) // 2 - 1
        if turn >= len(blocks):  # The page hid what tells it from another case, so give up.
            return Reply("", stop_reason="overflow")
        return "Thought: On with it.\nAction: " + "\n".join(blocks[turn])

    environment = {"plugin": plugin, "episodes": episodes}
    with tempfile.TemporaryDirectory() as folder:
        run(study(CONDITIONS, answer=answer, environment=environment, trials=2), folder)
    return characters


def main(full):
    episodes = "20-29" if full else "20"
    known = asyncio.run(scripts(episodes))
    before = input_characters(PageForEveryAction, episodes, known)
    after = input_characters(MiniWoB, episodes, known)
    pages_alone = input_characters(EarlierRules, episodes, known)
    for role in ("Actor", "writer"):
        name = f"{role} input, from {before[role]:,} characters: fall"
        show(name, 100 * (1 - after[role] / before[role]), "%")
    show("both together: fall", 100 * (1 - after.total() / before.total()), "%", at_least=33.3)
    show("  with 0.1.0's longer rules", 100 * (1 - pages_alone.total() / before.total()), "%")


if __name__ == "__main__":
    main("--full" in sys.argv)
