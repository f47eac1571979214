"""`vrl doctor` says what it found out about a server."""

import pytest

from tests.loopback import Answer, Error, Loopback
from tests.models.servers import answered, solve
from tests.studies import save, served_by, study, vrl


def small_and_strict(request):
    if request.messages[0][0] == "system" or request.limit > 4096 or len(request.text) > 9000:
        return Error(400, "No.")
    return solve(request)


@pytest.mark.parametrize(
    ("answer", "findings"),
    [
        (
            lambda r: answered(r, reasoning="Hmm", fields={"model": "m-1", "provider": "Acme"}),
            ["served as model m-1, provider Acme", "it thinks", "reads the whole of a prompt"],
        ),
        (small_and_strict, ["no system role", "4,096 output tokens", "it refuses a prompt"]),
        (lambda r: answered(r, input_tokens=min(4096, len(r.text) // 4)), ["it cuts a prompt"]),
        (lambda r: answered(r, input_tokens=100), ["counts do not follow"]),
        (lambda r: answered(r, usage=False), ["reports no usage"]),
        (lambda r: f"Hmm</think>{solve(r)}", ["template opens the thinking"]),
        (lambda r: Answer(None, reasoning=solve(r)), ["whole replies as reasoning"]),
    ],
)
def test_doctor_says_what_a_server_does(tmp_path, answer, findings):
    with Loopback(answer) as server:
        result = vrl("doctor", save(study(model=served_by(server)), tmp_path))
    assert result.exit_code == 0, result.output
    assert [finding for finding in findings if finding not in result.output] == []
