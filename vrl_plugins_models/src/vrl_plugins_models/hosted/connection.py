"""One POST, with the headers of a provider's SDK, through that SDK's HTTP client on aiohttp.

The headers are worked out once. The SDK's own `post` does that for each request, which takes a
quarter of a call's CPU time.
"""

import functools
import importlib
import json
from typing import Any

import attrs

from vrl_plugins_models.hosted.address import Address
from vrl_plugins_models.hosted.faults import Rejection, connection_fault

_PUBLIC_HEADERS = {"accept", "content-type", "user-agent", "anthropic-version"}


@attrs.frozen
class Sdk:
    """Where to find a provider's SDK, and the address that it uses by default."""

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
        self._make_request = httpx2.Request
        self._connection_errors = (httpx2.HTTPError, aiohttp.ClientError, OSError)
        self._http = module.DefaultAioHttpClient(
            # The core bounds the calls in flight. Many servers hang up after five idle seconds.
            limits=httpx2.Limits(max_connections=65_536, keepalive_expiry=4),
            timeout=httpx2.Timeout(None, connect=30),  # The core sets the whole call's deadline.
            follow_redirects=False,
            trust_env=not address.is_loopback,
        )
        client = getattr(module, sdk.client)(
            api_key=address.key or "none",  # Otherwise the SDK would look for a key by itself.
            base_url=address.url,
            http_client=self._http,
        )
        self._headers = httpx2.Headers(self._http.headers)
        self._headers.update(_headers(client, sdk, address))
        self._url_of = functools.cache(lambda path: httpx2.URL(address.url + path))

    async def post(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        """Return the response's JSON object. Raise `Rejection`, or what a lost connection means."""
        # "replace" is for lone surrogates, which pages hold and providers refuse.
        content = json.dumps(body, ensure_ascii=False).encode(errors="replace")
        request = self._make_request(
            "POST",
            self._url_of(path),
            headers=self._headers,
            cookies=self._http.cookies,
            content=content,
        )
        try:
            response = await self._http.send(request)
        except self._connection_errors as error:
            raise connection_fault(error, self._address) from None
        text = response.content.decode("utf-8-sig", "replace")
        try:
            answer = json.loads(text)
        except (ValueError, RecursionError):
            if response.is_success:  # Its text may be a model's, so it is not read as an error.
                raise Rejection(
                    200, "a body that is not JSON", response.headers, from_api=False
                ) from None
            answer = text
        if not response.is_success or not isinstance(answer, dict) or answer.get("error"):
            raise Rejection.read(response.status_code, answer, response.headers)
        return answer

    async def close(self) -> None:
        await self._http.aclose()


def _headers(client: Any, sdk: Sdk, address: Address) -> dict[str, str]:
    """Return the headers for every request.

    The SDK reads an organisation, a project and further headers from the environment. Those are
    sent only to the SDK's own provider.
    """
    is_own = address.usual_variable == Address(sdk.url, None).usual_variable
    headers = {
        name.lower(): value
        for name, value in client.default_headers.items()
        if isinstance(value, str) and (is_own or name.lower() in _PUBLIC_HEADERS)
    }
    if address.key:
        headers |= {name.lower(): value for name, value in client.auth_headers.items()}
    return headers
