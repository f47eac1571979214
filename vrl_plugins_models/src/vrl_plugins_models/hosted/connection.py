"""One POST through `client.post` on aiohttp, which skips the SDK's parsing of responses."""

import importlib
import json
import logging
from typing import Any

import attrs

from vrl_plugins_models.hosted.address import Address
from vrl_plugins_models.hosted.faults import Rejection, connection_fault

_PUBLIC_HEADERS = {"accept", "content-type", "user-agent", "anthropic-version"}


@attrs.frozen
class Sdk:
    module: str
    client: str
    url: str
    url_variable: str
    """The SDK's own variable for another address."""


class Connection:
    def __init__(self, sdk: Sdk, address: Address) -> None:
        import aiohttp
        import httpx2

        module = importlib.import_module(sdk.module)
        self._address = address
        self._raw, self._refused = httpx2.Response, module.APIStatusError
        self._lost = (module.APIError, httpx2.HTTPError, aiohttp.ClientError, OSError)
        transport = module.DefaultAioHttpClient(
            # The core bounds the calls in flight. Many servers hang up after five idle seconds.
            limits=httpx2.Limits(max_connections=65_536, keepalive_expiry=4),
            follow_redirects=False,
            trust_env=not address.is_loopback,
        )
        self._client = getattr(module, sdk.client)(
            api_key=address.key or "none",  # or the SDK would look for a key by itself
            base_url=address.url,
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=30),  # the core sets the whole call's deadline
            http_client=transport,
        )
        # The SDK takes an organisation, a project and headers from the environment.
        own = address.own_variable == Address(sdk.url, None).own_variable
        private = {name.lower() for name in self._client.default_headers} - _PUBLIC_HEADERS
        self._headers = {} if own else dict.fromkeys(private, module.omit)
        for name, value in self._client.auth_headers.items():
            self._headers[name.lower()] = value if address.key else module.omit
        self._log = logging.getLogger(f"{sdk.module}._base_client")
        self._log.addFilter(self._blank)

    def _blank(self, record: logging.LogRecord) -> bool:
        """An SDK's debug log shows the response's headers, where a server may echo the key."""
        record.msg, record.args = self._address.redact(record.getMessage()), ()
        return True

    async def post(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        """Return the response's JSON object. Raise `Rejection`, or what a lost connection means."""
        # "replace" is for lone surrogates, which pages hold and providers refuse.
        content = json.dumps(body, ensure_ascii=False).encode(errors="replace")
        try:
            response = await self._client.post(
                self._address.url + path,
                cast_to=self._raw,
                content=content,
                options={"headers": self._headers},
            )
        except self._refused as error:
            response = error.response
        except self._lost as error:
            raise connection_fault(error, self._address) from None
        text = response.content.decode("utf-8-sig", "replace")
        try:
            answer = json.loads(text)
        except (ValueError, RecursionError):
            if response.is_success:  # its text may be a model's, and must not pass for an error's
                raise Rejection(
                    200, "a body that is not JSON", response.headers, from_api=False
                ) from None
            answer = text
        if not response.is_success or not isinstance(answer, dict) or answer.get("error"):
            raise Rejection.read(response.status_code, answer, response.headers)
        return answer

    async def close(self) -> None:
        self._log.removeFilter(self._blank)
        await self._client.close()
