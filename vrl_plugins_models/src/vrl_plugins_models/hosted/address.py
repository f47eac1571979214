"""Where a model is served, which key may go there, and whose prices apply."""

import os
import re
from urllib.parse import urlsplit

import attrs

from vrl_core import ConfigError

_KEY_VARIABLES = {
    "api.openai.com": "OPENAI_API_KEY",
    "api.anthropic.com": "ANTHROPIC_API_KEY",
    "api.deepseek.com": "DEEPSEEK_API_KEY",
    "api.z.ai": "ZAI_API_KEY",
    "generativelanguage.googleapis.com": "GEMINI_API_KEY",
    "openrouter.ai": "OPENROUTER_API_KEY",
}
_CLOSED_MODEL = re.compile(
    r"(?:openai/)?(?P<openai>(?:ft:|chat)?gpt-(?!oss).+|o\d(?:-.+)?)"
    r"|(?:anthropic/)?(?P<anthropic>claude-.+)",
    re.IGNORECASE,
)
_KEY = re.compile(r"\bsk[-_][\w-]{16}")
_USE_A_VARIABLE = (
    "A run stores its config, so put the key in an environment variable and give that "
    "variable's name as api_key_env."
)


@attrs.frozen
class Address:
    url: str
    named_variable: str | None
    """The key variable that the config names."""

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def is_loopback(self) -> bool:
        return bool(re.match(r"http://(localhost|127[.\d]+|\[::1])(:|/|$)", self.url, re.I))

    @property
    def usual_variable(self) -> str | None:
        """The variable that usually holds the key of the provider at this address, if it is
        known."""
        parts = urlsplit(self.url)
        host = f".{parts.hostname}" if parts.scheme == "https" else ""
        for provider_host, variable in _KEY_VARIABLES.items():
            if host.endswith(f".{provider_host}"):
                return variable
        return None

    @property
    def is_openrouter(self) -> bool:
        return self.usual_variable == _KEY_VARIABLES["openrouter.ai"]

    @property
    def variable(self) -> str | None:
        return self.named_variable or self.usual_variable

    @property
    def key(self) -> str:
        return os.environ.get(self.variable, "").strip() if self.variable else ""

    def redact(self, text: str) -> str:
        return text.replace(self.key, "[key]") if len(self.key) > 3 else text

    def check_key(self) -> None:
        if self.variable and not self.key:
            raise ConfigError(
                f"the environment variable {self.variable} is not set. Set it to your key for "
                f"{self.host}, or name another variable with api_key_env."
            )
        if not (self.key.isascii() and self.key.isprintable()):
            raise ConfigError(
                f"{self.variable} holds a line break or another character that no key has. "
                "Copy the key again."
            )

    def priced_as(self, model: str) -> tuple[str, str] | None:
        """Return the provider and the model under which the price table lists this model.

        On a host that the table does not know, only a model without public weights has a known
        price, which is its maker's.
        """
        from genai_prices.data_snapshot import get_snapshot

        try:
            return get_snapshot().find_provider(None, None, self.url).id, model
        except LookupError:
            closed = _CLOSED_MODEL.fullmatch(model)
            if not (closed and closed.lastgroup):
                return None
            maker = closed.lastgroup  # The pattern's groups are named after the providers.
            return maker, closed[maker]


# These messages never repeat the value, which may be a key.


def check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"[\s\x00-\x1f]", url):
        raise ConfigError(
            "base_url: this is not an address. Write it in full, as in 'http://localhost:8000/v1'."
        )
    if "api-version" in parts.query or "/openai/deployments/" in parts.path:
        raise ConfigError(
            "base_url: give Azure's address as 'https://RESOURCE.openai.azure.com/openai/v1', "
            "with no api-version, and the deployment's name as model."
        )
    if "@" in parts.netloc or parts.query or parts.fragment or _KEY.search(parts.path):
        raise ConfigError(
            f"base_url: it may not hold a key, a password or a query. {_USE_A_VARIABLE}"
        )


def check_variable(name: str) -> None:
    plausible = re.fullmatch(r"[A-Za-z_]\w*", name) and not re.search(r"[^_]{20}|^sk_", name)
    if not plausible and name not in os.environ:
        raise ConfigError(
            "api_key_env: this is not the name of a variable, such as 'MY_API_KEY'. "
            f"{_USE_A_VARIABLE}"
        )


def check_no_key(option: str, text: str) -> None:
    if _KEY.search(text) or re.search(r'(api[-_]?key|authorization)":', text, re.IGNORECASE):
        raise ConfigError(f"{option}: this seems to hold a key. {_USE_A_VARIABLE}")
