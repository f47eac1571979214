"""The local model against plain transformers, with the same weights, in the same process.

Both run in float32 on the CPU with the same threads, and are timed by the clock once loaded.
(transformers would by default keep the checkpoint's bfloat16, which most CPUs run more slowly.)

Choosing: pages that share nothing but the chat template, each with six actions. The peer scores a
page's choices as one padded batch of prompt + choice. Writing: prompts that share long
instructions, each with a transcript of its own, answered greedily. The peer calls `generate` once
for each, and again for all as one padded batch. A lone call, which nothing can speed up, shows the
overhead. Every answer is compared with the peer's.

By default it uses SmolLM2-135M; `--full` uses the 360M model, with twice the calls.
"""

import asyncio
import random
import sys
import time

from benchmarks.figures import show
from vrl_core import Message, Request
from vrl_plugins_models.local import Local

WORDS = ["open", "close", "red", "blue", "order", "basket", "search", "next", "page", "size", "tab"]
WRITTEN = 32


class Peer:
    def __init__(self, folder):
        import transformers  # after Local.start, so that both run with its OpenMP settings

        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder, padding_side="left")
        self.model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype="float32")
        self.model.requires_grad_(False)

    def chat(self, prompt):
        turns = [{"role": "user", "content": prompt}]
        return self.tokenizer.apply_chat_template(turns, add_generation_prompt=True, tokenize=False)

    def choose(self, prompt, choices):
        tails = [choice + self.tokenizer.eos_token for choice in choices]
        lengths = [len(self.tokenizer.encode(tail)) for tail in tails]
        batch = self.batch([self.chat(prompt) + tail for tail in tails])
        logits = self.model(**batch, use_cache=False, logits_to_keep=max(lengths) + 1).logits[
            :, :-1
        ]
        each = logits.log_softmax(2).gather(2, batch.input_ids[:, -max(lengths) :, None])
        scores = [float(row[-length:].sum()) for row, length in zip(each, lengths, strict=True)]
        return choices[scores.index(max(scores))]

    def write(self, prompts):
        batch = self.batch([self.chat(prompt) for prompt in prompts])
        ids = self.model.generate(**batch, max_new_tokens=WRITTEN, do_sample=False)
        new = ids[:, batch.input_ids.shape[1] :]
        return self.tokenizer.batch_decode(new, skip_special_tokens=True)

    def batch(self, texts):
        return self.tokenizer(texts, padding=True, return_tensors="pt")


async def ours(model, prompts, choices=None):
    requests = [Request((Message("user", prompt),), WRITTEN, choices) for prompt in prompts]
    start = time.perf_counter()
    replies = await asyncio.gather(*map(model.generate, requests))
    return [reply.text for reply in replies], time.perf_counter() - start


def compare(name, result, peer, **target):
    answers, seconds = result
    start = time.perf_counter()
    expected = peer()
    show(f"{name}: speed-up", (time.perf_counter() - start) / seconds, "x", **target)
    same = sum(a == b for a, b in zip(answers, expected, strict=True))
    show(f"{name}: answers equal to the peer's", 100 * same / len(answers), "%", at_least=100)
    show(f"{name}: our time per call", seconds / len(answers), "s")


async def main(full):
    rng, calls = random.Random(0), 16 if full else 8

    def words(count):
        return " ".join(rng.choices(WORDS, k=count))

    name = f"HuggingFaceTB/SmolLM2-{360 if full else 135}M-Instruct"
    model = Local(model=name, temperature=0, device="cpu")
    await model.start()
    peer = Peer(model.weights.fetch())
    await ours(model, ["Warm up."])
    peer.write(["Warm up."])

    choices = tuple(f"{word} {words(1)}" for word in WORDS[:6])
    pages = [f"{words(150)}\nOptions: {', '.join(choices)}\nWhich one?" for _ in range(calls)]
    chosen = await ours(model, pages, choices)
    compare("choosing", chosen, lambda: [peer.choose(p, choices) for p in pages], at_least=2)

    rules, question = words(500), "Tell a long story about what went wrong."
    prompts = [f"Rules: {rules}\nAttempt: {words(150)}\n{question}" for _ in range(calls)]
    written = await ours(model, prompts)
    singly = "writing, peer one by one"
    compare(singly, written, lambda: [peer.write([p])[0] for p in prompts], at_least=2)
    compare("writing, peer batched", written, lambda: peer.write(prompts), at_least=2)

    lone = [f"{words(300)}\n{question}"]
    compare("writing, a lone call", await ours(model, lone), lambda: peer.write(lone))
    await model.close()


if __name__ == "__main__":
    asyncio.run(main("--full" in sys.argv))
