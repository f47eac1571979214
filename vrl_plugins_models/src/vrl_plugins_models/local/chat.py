"""Turns messages into a model's tokens, and tokens back into text."""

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
        self.stops = set(stops)
        self._end_of_turn = self._encode("\n")
        if tokenizer.chat_template:  # The first special token after a reply is what ends a turn.
            exchange = self._render([("user", "?"), ("assistant", "!")], answering=False)
            closing = self._encode(exchange.rpartition("!")[2])
            known = self.stops | tokenizer.added_tokens_decoder.keys()
            self._end_of_turn = tuple(token for token in closing if token in known)[:1]
            self.stops.update(self._end_of_turn)

    def prompt(self, messages: Sequence[Message]) -> Tokens:
        turns = [(message.role, self._escaped(message.content)) for message in messages]
        joined = "\n\n".join(content for _, content in turns)
        if not self.tokenizer.chat_template:
            return self._encode(f"{joined}\n", add_special_tokens=True)
        try:
            return self._encode(self._render(turns))
        except jinja2.TemplateError:  # some refuse a system message, or one role twice running
            return self._encode(self._render([("user", joined)]))

    def choice(self, text: str) -> Tokens:
        """Return a choice's tokens and the end of the turn, so that "ok" gains nothing from
        "okay"."""
        tokens = self._encode(self._escaped(text)) + self._end_of_turn
        return tokens or (min(self.stops),)

    def text(self, tokens: Sequence[int]) -> str:
        said = [token for token in tokens if token not in self.stops]
        return str(self.tokenizer.decode(said, skip_special_tokens=True))

    def _escaped(self, text: str) -> str:
        """Break up any special token that a text spells, so that a page cannot end the turn."""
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
