"""inspect_ai's side of `benchmarks.overhead`: vrl's arguments, then the messages to send."""

import json
import os
import sys
import time

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser
from inspect_ai.solver import solver

url, folder, conversations, script = sys.argv[1:]
system, first, *later = json.loads(script)
os.environ |= {"OPENAI_API_KEY": "none", "XDG_DATA_HOME": folder, "XDG_CACHE_HOME": folder}


@solver
def converse():
    async def solve(state, generate):
        for observation in later:
            state = await generate(state)
            state.messages.append(ChatMessageUser(content=observation))
        return await generate(state)

    return solve


def run(count):
    samples = [
        Sample([ChatMessageSystem(content=system), ChatMessageUser(content=first)])
        for _ in range(count)
    ]
    (log,) = eval(
        Task(samples, solver=converse()),
        model="openai/gpt-4.1-mini",
        model_base_url=url,
        model_args={"responses_api": False},
        max_connections=64,
        log_dir=folder,
        display="none",
    )
    assert log.status == "success", log.error


run(1)
start_up = time.process_time()
run(int(conversations))
print([start_up, time.process_time() - start_up])
