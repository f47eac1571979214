"""mem0 as a memory across tasks. It needs `pip install mem0ai`."""

import os

os.environ["MEM0_TELEMETRY"] = "False"  # mem0 reads this when it is imported.
import mem0

from vrl_core import CrossTaskMemory


class Mem0(CrossTaskMemory):
    embeds, store = True, None

    def remember(self, experiences, ctx):
        for each in experiences:
            text = f"{each.trials[-1].transcript}\nSolved: {each.success}"
            self.connected(ctx).add(text, user_id="agent")

    def recall(self, task, ctx):
        found = self.connected(ctx).search(task, filters={"user_id": "agent"}, top_k=3)
        return "\n".join(each["memory"] for each in found["results"])

    def connected(self, ctx):
        if self.store is None:
            model = {"config": {"api_key": "replaced below"}}
            vectors = {"path": ":memory:", "embedding_model_dims": len(ctx.embed(["size"])[0])}
            config = {"llm": model, "embedder": model, "vector_store": {"config": vectors}}
            self.store = mem0.Memory.from_config(config | {"history_db_path": ":memory:"})
        for client in self.store.llm.client, self.store.embedding_model.client:
            client.base_url, client.api_key = ctx.endpoint.base_url, ctx.endpoint.api_key
        return self.store
