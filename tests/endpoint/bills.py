"""The tokens of each call, as a run booked them and as the server billed them."""

from tests.studies import calls


def booked(out):
    return sorted((c["usage"]["input_tokens"], c["usage"]["output_tokens"]) for c in calls(out))


def billed(server):
    return sorted(request.answer.tokens(request) for request in server.answered)
