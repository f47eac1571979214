"""An update in your own agent loop, with no orchestrator: the last seven lines."""

from vrl_core import Memory
from vrl_core.testing import ScriptedModel
from vrl_plugins_updates import Reflexion

# A stand-in. For a real writer: from vrl_plugins_models.openai import OpenAI; OpenAI(model="...")
model = ScriptedModel(replies=["Door 1 hides nothing. Open door 2."])


def my_agent(guidance):
    """Your attempt: whether it succeeded, its first observation, and (action, observation)s."""
    door = 2 if "door 2" in guidance else 1
    return door == 2, "You see two doors.", [(f"open {door}", ["A wall.", "The prize!"][door - 1])]


with Memory(Reflexion(), model, task="Find the prize.", trials=3) as memory:
    for trial in range(1, 4):
        success, observation, steps = my_agent(memory.guidance)
        print(f"Trial {trial}: {steps}")
        if success:
            break
        memory.failed(observation, steps)
