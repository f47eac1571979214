import csv
import io

from vrl_core import MemoryArchive, configure
from vrl_plugins_envs.questions import Questions


def questions(folder, content, name="q.csv", **options):
    """The environment for a file, which is given as its text, its bytes or its rows."""
    if isinstance(content, list):
        text = io.StringIO()
        csv.writer(text).writerows(content)
        content = text.getvalue()
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    environment = configure(Questions, {"data": name, **options}, folder=folder)
    environment.check()
    return environment


async def answer(environment, text, number=0):
    async with environment.open(environment.cases()[number], 1) as episode:
        return await episode.step(f"Finish[{text}]")


async def marks(environment, answers):
    """Whether each answer is right for the question in the same position."""
    await environment.start(MemoryArchive())
    try:
        return [(await answer(environment, each, n)).success for n, each in enumerate(answers)]
    finally:
        await environment.close()


async def tasks(environment):
    found = []
    for case in environment.cases():
        async with environment.open(case, 1) as episode:
            found.append(episode.task)
    return found
