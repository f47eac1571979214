"""Between messages and a model's tokens."""

import re
from collections.abc import Collection, Sequence

import jinja2
from transformers import PreTrainedTokenizerBase

from vrl_core import Message
from vrl_plugins_models.local.network import Tokens


class Chat:
    def __init__(self, tokenizer: PreTrainedTokenizerBase, stops: Collection[int]) -> None:
        self.tokenizer = tokenizer
        self.longest_token = max(map(len, tokenizer.get_vocab()))
        special = (
            re.escape(t.content) for t in tokenizer.added_tokens_decoder.values() if t.special
        )
        self._special = re.compile("|".join(special) or "(?!)")
        self._end, self.stops = self._encode("\n"), set(stops)
        if tokenizer.chat_template:
            exchange = self._render([("user", "?"), ("assistant", "!")], answering=False)
            closing = self._encode(exchange.rpartition("!")[2])
            known = self.stops | tokenizer.added_tokens_decoder.keys()
            self._end = tuple(token for token in closing if token in known)[:1]
            self.stops.update(self._end)

    def prompt(self, messages: Sequence[Message]) -> Tokens:
        turns = [(message.role, self._as_text(message.content)) for message in messages]
        joined = "\n\n".join(content for _, content in turns)
        if not self.tokenizer.chat_template:
            return self._encode(f"{joined}\n", add_special_tokens=True)
        try:
            return self._encode(self._render(turns))
        except jinja2.TemplateError:  # some refuse a system message, or one role twice running
            return self._encode(self._render([("user", joined)]))

    def choice(self, text: str) -> Tokens:
        """With the end of the turn, so that "ok" does not collect the likelihood of "okay"."""
        return self._encode(self._as_text(text)) + self._end or (min(self.stops),)

    def text(self, tokens: Sequence[int]) -> str:
        said = [token for token in tokens if token not in self.stops]
        return str(self.tokenizer.decode(said, skip_special_tokens=True))

    def _as_text(self, text: str) -> str:
        """A page that spells a control token must not end the turn with it."""
        text = text.encode(errors="replace").decode()
        return self._special.sub(lambda found: f"{found[0][0]}\u200b{found[0][1:]}", text)

    def _render(self, turns: Sequence[tuple[str, str]], answering: bool = True) -> str:
        rendered = self.tokenizer.apply_chat_template(
            [{"role": role, "content": content} for role, content in turns],
            add_generation_prompt=answering,
            tokenize=False,
            enable_thinking=False,
        )
        return str(rendered)

    def _encode(self, text: str, add_special_tokens: bool = False) -> Tokens:
        encoded = self.tokenizer(text, add_special_tokens=add_special_tokens, verbose=False)
        return tuple(encoded["input_ids"])
