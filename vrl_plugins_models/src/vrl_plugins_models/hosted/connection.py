"""One POST through a provider's SDK, by its cheapest road: aiohttp, and no response models."""

import json
from types import ModuleType
from typing import Any

import aiohttp
import httpx2

from vrl_plugins_models.hosted.endpoint import Endpoint
from vrl_plugins_models.hosted.faults import Rejection, connection_fault

_PUBLIC_HEADERS = ("accept", "content-type", "user-agent", "anthropic-version")
# The core bounds the calls in flight. Many servers drop a connection after five idle seconds.
_POOL = httpx2.Limits(max_connections=65_536, keepalive_expiry=4)
_TIMEOUT = httpx2.Timeout(None, connect=30)  # the core sets the deadline for the whole call


class Connection:
    def __init__(self, sdk: ModuleType, client_name: str, endpoint: Endpoint, *, own: bool) -> None:
        """`own`: the endpoint is the SDK maker's, and may see the SDK's environment variables."""
        self._sdk, self._endpoint = sdk, endpoint
        transport = sdk.DefaultAioHttpClient(
            limits=_POOL, follow_redirects=False, trust_env=not endpoint.is_loopback
        )
        self._client = getattr(sdk, client_name)(
            api_key=endpoint.key or "none",  # or the SDK would look for a key by itself
            base_url=endpoint.url,
            max_retries=0,
            timeout=_TIMEOUT,
            http_client=transport,
        )
        private = [
            name
            for name in self._client.default_headers
            if not own and name.lower() not in _PUBLIC_HEADERS
        ]
        self._headers = dict.fromkeys(private, sdk.omit)
        for name, value in self._client.auth_headers.items():
            self._headers[name] = value if endpoint.key else sdk.omit

    async def post(self, url: str, body: dict[str, Any]) -> dict[str, Any]:
        """The response's JSON object. Raises `Rejection`, or what a lost connection means."""
        # "replace" is for lone surrogates, which pages hold and providers refuse.
        content = json.dumps(body, ensure_ascii=False).encode(errors="replace")
        try:
            response = await self._client.post(
                url, cast_to=httpx2.Response, content=content, options={"headers": self._headers}
            )
        except self._sdk.APIStatusError as error:
            response = error.response
        except (self._sdk.APIError, httpx2.HTTPError, aiohttp.ClientError, OSError) as error:
            raise connection_fault(error, self._endpoint) from None
        try:
            answer = json.loads(response.text)
        except (ValueError, RecursionError):
            if response.is_success:  # its text may be a model's, and must not pass for an error's
                raise Rejection(200, "a body that is not JSON", response.headers) from None
            answer = response.text
        if not response.is_success or not isinstance(answer, dict) or answer.get("error"):
            raise Rejection.read(response.status_code, answer, response.headers)
        return answer

    async def close(self) -> None:
        await self._client.close()
