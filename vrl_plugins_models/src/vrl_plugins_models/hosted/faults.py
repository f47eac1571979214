"""Decides what a provider's error means: wait and retry, stop the study, or blame the prompt.

The patterns here only name an outcome and choose the advice in a message. Whether a prompt really
is to blame is decided by the core, which sends the server control questions.
"""

import math
import re
import ssl
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import attrs

from vrl_core import Halt, Outage, Reply, StopReason, Usage
from vrl_plugins_models.hosted.address import Address

_SHOWN_CHARS = 600
_NO_CREDIT = re.compile(
    r"insufficient_quota|billing_(error|hard_limit)|credit.balance|spend_limit_exceeded"
    r"|insufficient (balance|credits)|\[1113]|specified (workspace )?API usage limits"
    r"|exceeded your current quota(?!.*retry in)",  # Gemini words a rate limit like this
    re.IGNORECASE | re.DOTALL,
)
_NO_IMAGES = re.compile(r"image input is not supported")
_OVER_A_RATE = re.compile(
    r"Request too large for|per min(ute)?\b|\bTPM\b|rate.limit", re.IGNORECASE
)
_OUT_OF_ROOM = re.compile(r"Could not finish the message because max_tokens")
_LIMIT_FIELD = re.compile(r"max_(completion_|output_|new_)?tokens")
_OVERFLOW = re.compile(
    r"context_length_exceeded|context_window_exceeded|exceed_context_size|string_above_max_length"
    r"|(maximum|model's) context length|maximum model length|\[1261]"
    r"|(prompt|input) (is )?too long|exceed.{0,40}context (limit|window|size|length)"
    r"|input token count.{0,40}exceeds|`inputs` tokens \+|exceeds the maximum allowed length"
    r"|context length of only|longer than the context",
    re.IGNORECASE,
)
_FILTERED = re.compile(
    r"invalid_prompt|content_policy_violation|content.filter|cyber_policy|policy_violation"
    r"|content exists risk|was flagged|requires moderation|data_inspection_failed|\[1301]",
    re.IGNORECASE,
)
_STATUS_OF = {
    "invalid_api_key": "401",
    "authentication_error": "401",
    "model_not_found": "404",
    "not_found_error": "404",
    "rate_limit_exceeded": "429",
    "rate_limit_error": "429",
}
_NOT_ABOUT_THE_PROMPT = (401, 402, 404, 405, 407, 410)
_BUSY_OR_SLOW = (503, 504, 524, 529)
_FREE = Usage(0, 0)


@attrs.define(auto_exc=True)
class Rejection(Exception):
    """A response that holds no reply."""

    status: int
    """The HTTP status or, for an error inside a 200, the one that the error names."""
    text: str
    """The server's message, then its codes in square brackets."""
    headers: Mapping[str, str]
    from_api: bool = True
    """Whether the body was JSON. Any other comes from a proxy or the like, not from the API."""

    @classmethod
    def read(cls, status: int, body: Any, headers: Mapping[str, str]) -> "Rejection":
        """Make a rejection of a response, in whichever shape its server writes errors."""
        error = body[0] if isinstance(body, list) and body else body
        if isinstance(error, dict):
            error = error.get("error") or error
        if not isinstance(error, dict):
            return cls(status, str(error), headers, from_api=isinstance(body, dict))
        code, upstream = error.get("code"), error.get("metadata")
        labels = [str(label) for label in (code, error.get("type")) if label]
        if status < 300:
            status = _status_named_by(labels) or status
        words = [error.get("message") or error.get("detail") or error]
        if isinstance(upstream, dict):  # OpenRouter quotes its provider's error here.
            words.append(upstream.get("raw", ""))
        words += [f"[{label}]" for label in labels]
        return cls(status, " ".join(map(str, words)), headers)

    def outcome(self, address: Address, limit: int) -> Reply:
        """Return a reply for an error that names the prompt as its cause, such as an overflow.

        Otherwise raise `Outage` if waiting may help, and `Halt` if not. Those carry the `outcome`
        to score if the control questions show that the prompt was the cause after all. `limit` is
        the request's output limit.
        """
        # The key is redacted before the text is shortened, which could leave half of it.
        text = " ".join(address.redact(self.text).split())[:_SHOWN_CHARS]
        text = text.encode(errors="replace").decode()
        message = f"{address.host} answered {self.status}: {text or '(nothing)'}"
        self._raise_if_account_or_proxy(message)
        usage = _FREE if 400 <= self.status < 500 else None
        if reason := self._stop_reason():
            if reason != "refusal":
                message += f"\n{_cure_for_length(limit)}"
            return Reply("", None if reason == "length" else usage, reason, detail=message)
        outcome = Reply("", usage, "rejected", detail=message)
        if not self._is_transient():
            may_be_prompt = self.status >= 400 and self.status not in (*_NOT_ABOUT_THE_PROMPT, 501)
            raise Halt(
                f"{message}\n{self._cure(address, limit)}",
                outcome=outcome if may_be_prompt else None,
                too_large=may_be_prompt and (self.status == 413 or self._is_a_web_page),
                advises=("max_tokens",) if self._mentions_limit(limit) else (),
            )
        wait = _retry_after(self.headers)
        raise Outage(
            message,
            retry_after=wait,
            rate_limited=self.status in (402, 429),
            unpaid=self.status in (402, 409, 429, 503, 529),
            outcome=outcome if wait is None and self._may_be_a_crash_on_the_prompt() else None,
        )

    @property
    def _is_a_web_page(self) -> bool:
        """Proxies and firewalls answer with one, and a model's server does not."""
        return not self.from_api and "html" in self.headers.get("content-type", "")

    def _may_be_a_crash_on_the_prompt(self) -> bool:
        if not self.from_api:  # Web frameworks report an uncaught exception in plain text.
            return self.status == 500 and not self._is_a_web_page
        return self.status < 300 or (self.status >= 500 and self.status not in _BUSY_OR_SLOW)

    def _raise_if_account_or_proxy(self, message: str) -> None:
        """Stop the study for a limit of the account or of a proxy.

        Such limits hit long prompts first, so scoring them would count against the methods that
        write long prompts.
        """
        if self.status == 402 and self._is_transient():
            return
        if self.status == 402 or _NO_CREDIT.search(self.text):
            raise Halt(f"{message}\nThe account is out of credit. Add credit or raise its limit.")
        cure = "Waiting cannot cure this. Change the server's or account's setup."
        if _NO_IMAGES.search(self.text):
            raise Halt(f"{message}\n{cure}")
        is_too_large = self.status == 413 or "Request too large" in self.text
        if is_too_large and _OVER_A_RATE.search(self.text):
            cure += " The output limit counts too, so a lower max_tokens may do."
            raise Halt(f"{message}\n{cure}", too_large=True, advises=("max_tokens",))
        if self.status == 413 and not self.from_api:
            raise Halt(f"{message}\nA proxy limits the size of requests. Raise that limit.")

    def _mentions_limit(self, limit: int) -> bool:
        """Tell whether the server's words point at the output limit."""
        return bool(_LIMIT_FIELD.search(self.text) or re.search(rf"\b{limit}\b", self.text))

    def _stop_reason(self) -> StopReason | None:
        if self.status not in (200, 400, 403, 413, 422, 500):
            return None
        if _OUT_OF_ROOM.search(self.text):
            return "length"
        if _OVERFLOW.search(self.text):
            return "overflow"
        return "refusal" if self.status != 500 and _FILTERED.search(self.text) else None

    def _is_transient(self) -> bool:
        return (
            self.status < 300
            or self.status in (408, 409, 425, 429, 499)
            or (self.status >= 500 and self.status != 501)
            or (self.status == 402 and _retry_after(self.headers) is not None)
            or self.headers.get("x-should-retry") == "true"
        )

    def _cure(self, address: Address, limit: int) -> str:
        if self.status in (401, 403) and address.variable:
            return f"Check the key in {address.variable}, and that it may use this model."
        if self.status in (401, 403):
            return "No key was sent. Set api_key_env to the name of the variable that holds it."
        if self.status < 400:
            return "Redirects are not followed. Set base_url to the final address."
        if self.status == 404 and "price" in self.text:
            return "No provider is as cheap as the spending cap assumes. Set the option max_price."
        if self.status in (404, 405, 501):
            return "Check the model's name, and base_url, which for most servers ends in /v1."
        if self._mentions_limit(limit):
            return f"The output limit was {limit}. Check the options max_tokens and limit_field."
        return "Check the model's name and options, such as temperature and extra_body."


def _status_named_by(labels: list[str]) -> int | None:
    """Return the HTTP status that an error's code or type stands for."""
    for label in labels:
        status = _STATUS_OF.get(label, label)
        if re.fullmatch(r"[45]\d\d", status):
            return int(status)
    return None


def _cure_for_length(limit: int) -> str:
    return f"The output limit was {limit}. Check the option max_tokens, and the server's context."


def broken_off(reply: Reply, finish: object) -> Outage:
    """Return the fault for a reply whose finish reason is not known to be a normal end."""
    message = f"the server ended a reply with the finish reason {finish!r:.100}"
    cure = "If that is its word for a normal end, add it to the option normal_ends."
    outcome = Reply("", reply.usage, "rejected", served=reply.served, detail=message)
    return Outage(f"{message}. {cure}" if finish else message, outcome=outcome)


def connection_fault(error: BaseException, address: Address) -> Halt | Outage:
    """Return what a failed connection means: a halt for a bad certificate, and else an outage."""
    import aiohttp

    while error.__cause__ and not isinstance(error, aiohttp.ClientError):
        error = error.__cause__
    detail = str(error) or type(error).__name__
    if isinstance(error, ssl.SSLCertVerificationError):
        cure = "If you trust its issuer, name a file with that certificate in SSL_CERT_FILE."
        return Halt(f"The certificate of {address.host} was not accepted: {detail}\n{cure}")
    if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
        reason = getattr(error, "strerror", None) or detail
        return Outage(
            f"cannot connect to {address.host}: {reason}. Is it up, and is base_url right?",
            unpaid=True,
        )
    # A parser's message quotes a piece of the response, which may be a piece of the key.
    return Outage(f"the connection to {address.host} broke ({type(error).__name__})")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        try:
            seconds = float(headers.get(name, "")) * unit
        except ValueError:
            continue
        if 0 <= seconds < math.inf:
            return seconds
    try:
        date = parsedate_tz(headers.get("retry-after"))
        return max(0, mktime_tz(date) - time.time()) if date else None
    except (ValueError, OverflowError):
        return None
