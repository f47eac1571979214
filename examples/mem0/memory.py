"""mem0 as a memory across tasks. It needs `pip install mem0ai`."""

import os

os.environ["MEM0_TELEMETRY"] = "False"  # mem0 reads this when it is imported.

import mem0
import openai

from vrl_core import CrossTaskMemory


class Mem0(CrossTaskMemory):
    embeds = True
    store = None

    def remember(self, experiences, ctx):
        for each in experiences:
            try:
                text = f"{each.trials[-1].transcript}\nSolved: {each.success}"
                self.connected(ctx).add(text, user_id="agent")
            except mem0.exceptions.LLMError as error:
                ctx.unusable(str(error))

    def recall(self, task, ctx):
        found = self.connected(ctx).search(task, filters={"user_id": "agent"}, top_k=3)
        return "\n".join(each["memory"] for each in found["results"])

    def connected(self, ctx):
        url, key = ctx.endpoint.base_url, ctx.endpoint.api_key
        if self.store is None:
            model = {"provider": "openai", "config": {"api_key": key, "openai_base_url": url}}
            size = len(ctx.embed(["How long is a vector?"])[0])
            vectors = {"config": {"path": ":memory:", "embedding_model_dims": size}}
            config = {"llm": model, "embedder": model, "vector_store": vectors}
            self.store = mem0.Memory.from_config(config | {"history_db_path": ":memory:"})
            # mem0's own client would go to OpenRouter wherever a key for that is set.
            client = openai.OpenAI(base_url=url, api_key=key)
            self.store.llm.client = self.store.embedding_model.client = client
        self.store.llm.client.api_key = key  # A key lasts for one call of the memory.
        return self.store
