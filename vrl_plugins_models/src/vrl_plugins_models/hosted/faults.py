"""What a provider's error means: wait, stop, or an outcome that the prompt itself caused."""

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
_NEVER_PASSES = re.compile(r"Request too large for|image input is not supported")
_OVERFLOW = re.compile(
    r"context_length_exceeded|context_window_exceeded|exceed_context_size|string_above_max_length"
    r"|(maximum|model's) context length|maximum model length|\[1261]"
    r"|(prompt|input) (is )?too long|exceed.{0,40}context (limit|window|size|length)"
    r"|input token count.{0,40}exceeds",
    re.IGNORECASE,
)
_FILTERED = re.compile(
    r"invalid_prompt|content_policy_violation|content.filter|cyber_policy|policy_violation"
    r"|content exists risk|was flagged|requires moderation|\[1301]",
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
_CONTEXT_SIZE = re.compile(r"context length\D{0,12}(\d{1,12})")


@attrs.define(auto_exc=True)
class Rejection(Exception):
    """A response that holds no reply."""

    status: int
    """The HTTP status or, for an error inside a 200, the one that the error names."""
    text: str
    """The server's message, then its codes in square brackets."""
    headers: Mapping[str, str]

    @classmethod
    def read(cls, status: int, body: Any, headers: Mapping[str, str]) -> "Rejection":
        error = body[0] if isinstance(body, list) and body else body
        if isinstance(error, dict):
            error = error.get("error") or error
        if not isinstance(error, dict):
            return cls(status, str(error), headers)
        code, upstream = error.get("code"), error.get("metadata")
        labels = [str(label) for label in (code, error.get("type")) if label]
        if status < 300:
            named = (_STATUS_OF.get(label, label) for label in labels)
            status = next((int(each) for each in named if re.fullmatch(r"[45]\d\d", each)), status)
        words = [error.get("message") or error.get("detail") or error]
        words += [upstream.get("raw", "")] if isinstance(upstream, dict) else []
        words += [f"[{label}]" for label in labels]
        return cls(status, " ".join(map(str, words)), headers)

    def blames(self, limit: int) -> bool:
        """Whether the server found no room for this output limit."""
        return self.status in (400, 422) and bool(re.search(rf"\b{limit}\b", self.text))

    def outcome(self, address: Address, limit: int) -> Reply:
        """The outcome that the prompt caused. Anything else raises `Halt` or `Outage`."""
        # The key goes before the cut, which could leave half of it.
        text = " ".join(address.redact(self.text).split())[:_SHOWN_CHARS]
        text = text.encode(errors="replace").decode()
        said = f"{address.host} answered {self.status}: {text or '(nothing)'}"
        if self.status == 402 or _NO_CREDIT.search(self.text):
            raise Halt(f"{said}\nThe account is out of credit. Add credit or raise its limit.")
        if _NEVER_PASSES.search(self.text):
            raise Halt(f"{said}\nWaiting cannot cure this. Change the server's or account's setup.")
        size = _CONTEXT_SIZE.search(self.text)
        no_prompt_fits = self.blames(limit) and size and int(size[1]) <= limit
        if not no_prompt_fits and (reason := self._caused_by_prompt()):
            return Reply("", Usage(0, 0) if self.status >= 400 else None, reason)
        if not self._passes():
            raise Halt(f"{said}\n{self._cure(address, limit)}")
        raise Outage(
            said,
            retry_after=_retry_after(self.headers),
            rate_limited=self.status == 429,
            unpaid=self.status in (409, 429, 503, 529),
        )

    def _caused_by_prompt(self) -> StopReason | None:
        if self.status not in (200, 400, 403, 413, 422):
            return None
        if self.status == 413 or _OVERFLOW.search(self.text):
            return "overflow"
        return "refusal" if _FILTERED.search(self.text) else None

    def _passes(self) -> bool:
        return (
            self.status < 300
            or self.status in (408, 409, 425, 429, 499)
            or (self.status >= 500 and self.status != 501)
            or self.headers.get("x-should-retry") == "true"
        )

    def _cure(self, address: Address, limit: int) -> str:
        if self.status in (401, 403) and address.variable:
            return f"Check the key in {address.variable}, and that it may use this model."
        if self.status in (401, 403):
            return "No key was sent. Set api_key_env to the name of the variable that holds it."
        if self.status < 400:
            return "Redirects are not followed. Set base_url to the final address."
        if self.status in (404, 405, 501):
            return "Check the model's name, and base_url, which for most servers ends in /v1."
        if self.blames(limit) or re.search(r"max_(completion_)?tokens", self.text):
            return f"The output limit was {limit}. Check the options max_tokens and limit_field."
        return "Check the model's name and options, such as temperature and extra_body."


def connection_fault(error: BaseException, address: Address) -> Halt | Outage:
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
