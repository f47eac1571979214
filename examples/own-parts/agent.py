"""A tool-calling agent on the `openai` client, and the few lines that make it an Actor."""

import json
import math

import openai

from vrl_core import Actor

MOST_TURNS = 6


def tool(name, description, **properties):
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


TOOLS = [
    tool("multiply", "Multiply numbers.", factors={"type": "array", "items": {"type": "number"}}),
    tool("answer", "Give the final answer.", value={"type": "string"}),
]


def solve(client, model, prompt):
    """Return an answer, and the working that led to it. This function knows nothing of vrl."""
    messages = [{"role": "user", "content": prompt}]
    working = []
    for _ in range(MOST_TURNS):
        reply = client.chat.completions.create(
            model=model, messages=messages, tools=TOOLS, tool_choice="required"
        )
        message = reply.choices[0].message
        messages.append(message)
        for call in message.tool_calls or []:
            try:
                arguments = json.loads(call.function.arguments)
                if call.function.name == "answer":
                    return arguments["value"], working
                result = str(math.prod(float(each) for each in arguments["factors"]))
            except (ValueError, KeyError, TypeError) as error:
                result = f"Error: {error!r}"
            working.append(f"{call.function.name}({call.function.arguments}) gave {result}")
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return "", working


class Calculating(Actor):
    def play(self, trial):
        endpoint = trial.endpoint
        # What the memory recalled is in `trial.guidance`.
        prompt = f"{trial.guidance}\n\n{trial.task}\nGive the answer as a number, with no unit."
        with openai.OpenAI(base_url=endpoint.base_url, api_key=endpoint.api_key) as client:
            answer, working = solve(client, endpoint.model, prompt)
        # The memory sees the thought and the action, and not the agent's own messages.
        trial.step(f"Finish[{answer}]", thought="; ".join(working))
