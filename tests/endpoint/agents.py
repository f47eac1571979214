"""Plugins that reach their model through the `openai` SDK alone. A study can name this file."""

import contextlib
import ssl
import uuid

import attrs
import httpx2
import openai

from vrl_core import Actor, CrossTrialUpdate

_NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Loading them would take most time.


def client_of(endpoint, **options):
    http = httpx2.Client(verify=_NO_CERTIFICATES)
    return openai.OpenAI(
        base_url=endpoint.base_url, api_key=endpoint.api_key, http_client=http, **options
    )


def ask(endpoint, text, **options):
    with client_of(endpoint, **options) as client:
        messages = [{"role": "user", "content": text}]
        completion = client.chat.completions.create(model=endpoint.model, messages=messages)
    return completion.choices[0].message.content


@attrs.define
class Planner(Actor):
    """Plans before each action, and never stops by itself."""

    random_ids: bool = False
    swallows: bool = False
    patience: float = 600.0

    def play(self, trial):
        while True:
            run_id = uuid.uuid4() if self.random_ids else ""
            seen = f"{run_id} {trial.guidance} {trial.task} {trial.steps}"
            reply = "Action: open 1"
            with contextlib.suppress(openai.OpenAIError if self.swallows else ()):
                options = {"timeout": self.patience, "max_retries": 0}
                plan = ask(trial.endpoint, f"Plan. {seen}", **options)
                reply = ask(trial.endpoint, f"Act. {seen} {plan}", **options)
            trial.step(reply.removeprefix("Action: "))


@attrs.define
class Diary(CrossTrialUpdate):
    """Its prompts hold a random id."""

    patience: float = 600.0
    notes: list[str] = attrs.field(factory=list, init=False)

    def learn(self, failure, ctx):
        with contextlib.suppress(openai.OpenAIError):
            prompt = f"Note {uuid.uuid4()}: {failure.transcript}"
            self.notes.append(ask(ctx.endpoint, prompt, timeout=self.patience, max_retries=0))

    def advise(self, ctx):
        return "\n".join(self.notes)
