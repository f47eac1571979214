"""Requests to a viewer's server, with no browser."""

import contextlib
import http.client
import json
from urllib.parse import urlencode, urlsplit


def get(url, path, headers=None, **query):
    with contextlib.closing(http.client.HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request("GET", f"{path}?{urlencode(query, doseq=True)}", headers=headers or {})
        response = connection.getresponse()
        return response.status, response.read(), response.headers


def data(url, path, **query):
    status, body, _ = get(url, path, **query)
    assert status == 200, body
    return json.loads(body)
