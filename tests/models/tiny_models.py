"""Tiny random models with a real tokenizer and chat template, saved as transformers saves them."""

import contextlib

import pytest

from vrl_core import Message, Request
from vrl_plugins_models.local import Local

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
tokenizers = pytest.importorskip("tokenizers")

TEMPLATE = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)
END = 1

torch.set_num_threads(1)  # more only wait for each other on models this small


def save(folder, architecture="llama", template=TEMPLATE, **overrides):
    """One token for each byte."""
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    vocabulary = {token: index for index, token in enumerate(["<|start|>", "<|end|>", *alphabet])}
    bytewise = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, []))
    bytewise.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    bytewise.decoder = tokenizers.decoders.ByteLevel()
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=bytewise,
        bos_token="<|start|>",
        eos_token="<|end|>",
        chat_template=template,
    ).save_pretrained(folder)
    sizes = {
        "vocab_size": len(vocabulary) + 8,
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 4 if architecture == "gpt2" else 2,
        "max_position_embeddings": 1024,
        "initializer_range": 0.3,
        "bos_token_id": 0,
        "eos_token_id": END,
        "pad_token_id": END,
    }
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(architecture, **sizes | overrides)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


@contextlib.asynccontextmanager
async def running(folder=None, **options):
    model = Local(folder=folder, **{"threads": 1, "device": "cpu"} | options)
    model.check()
    await model.start()
    try:
        yield model
    finally:
        await model.close()


def ask(text, **fields):
    return Request((Message("user", text),), **fields)


class Reference:
    """The same model, used as the transformers manual says."""

    def __init__(self, folder):
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self.model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)

    def prompt(self, text):
        turns = [{"role": "user", "content": text}]
        return self.tokenizer.apply_chat_template(turns, add_generation_prompt=True)["input_ids"]

    def greedy(self, text, most):
        ids = torch.tensor([self.prompt(text)])
        mask = torch.ones_like(ids)
        out = self.model.generate(ids, attention_mask=mask, max_new_tokens=most, do_sample=False)
        return self.tokenizer.decode(out[0, ids.shape[1] :], skip_special_tokens=True)

    @torch.inference_mode()
    def likelihoods(self, text, choices):
        prompt, found = self.prompt(text), []
        for choice in choices:
            tail = self.tokenizer.encode(f"{choice}<|end|>", add_special_tokens=False)
            logits = self.model(torch.tensor([prompt + tail])).logits[0, len(prompt) - 1 : -1]
            found.append(logits.log_softmax(1)[range(len(tail)), tail].sum())
        return torch.stack(found)
