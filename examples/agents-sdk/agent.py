"""An agent of the OpenAI Agents SDK as an Actor. It needs `pip install openai-agents`."""

import asyncio

import agents
import openai

from vrl_core import Actor

agents.set_tracing_disabled(True)


class SdkAgent(Actor):
    async def play(self, trial):
        @agents.function_tool
        async def act(action: str) -> str:
            """Take one action, and see what happens."""
            return await trial.step(action)

        address = {"base_url": trial.endpoint.base_url, "api_key": trial.endpoint.api_key}
        # A new client reads certificates from disk, which would hold up the other cases.
        async with await asyncio.to_thread(openai.AsyncOpenAI, **address) as client:
            model = agents.OpenAIResponsesModel(trial.endpoint.model, client)
            instructions = f"{trial.rules}\n\n{trial.guidance}"
            agent = agents.Agent("player", instructions=instructions, model=model, tools=[act])
            # vrl ends the agent when the episode or the budget ends.
            await agents.Runner.run(agent, f"{trial.task}\n\n{trial.observation}", max_turns=None)
