"""Thinking that no tag marks, and answers that arrive as thinking."""

import pytest

from tests.loopback import Answer, Loopback
from tests.models.servers import controls, play, solve, solved, used
from tests.studies import trials

DRAFT = "I could guess.\nAction: open 1\nBut wait"


def cut_off_in(room, whole):
    def answer(request):
        is_cut = f"room {room}." in request.text
        return Answer(DRAFT, stop="length") if is_cut else whole + solve(request)

    return answer


@pytest.mark.parametrize("sessions", [[4], [1, 4]], ids=["one session", "resumed"])
@pytest.mark.parametrize("room", [0, 1, 3])
@pytest.mark.parametrize(
    ("whole", "text"), [("Hmm.\n</think>\n", ""), ("</think>", ""), ("", DRAFT)]
)
def test_a_cut_off_reply_is_thinking_if_the_template_opens_that(
    tmp_path, whole, text, room, sessions
):
    with Loopback(cut_off_in(room, whole)) as server:
        for rooms in sessions:
            environment = {"rooms": rooms, "steps": 1}
            assert play(server, tmp_path, environment=environment, limits={"episodes": 1}).complete
    assert [call["reply"] for call in used(tmp_path) if call["stop_reason"] == "length"] == [text]


def test_if_no_reply_is_ever_whole_no_draft_is_played(tmp_path):
    with Loopback(lambda _: Answer(DRAFT, stop="length")) as server:
        assert play(server, tmp_path, limits={"episodes": 1}).complete
    assert not any(step["action"] for trial in trials(tmp_path) for step in trial["steps"])
    assert len(controls(tmp_path)) == 3


def test_whole_replies_in_reasoning_content_are_read(tmp_path):
    with Loopback(lambda request: Answer(None, reasoning=solve(request))) as server:
        assert play(server, tmp_path, limits={"episodes": 1}).complete
    assert all(solved(tmp_path).values())
    assert len(controls(tmp_path)) == 1


def test_thinking_with_no_answer_is_not_played(tmp_path):
    def answer(request):
        return (
            Answer(None, reasoning=solve(request)) if "room 0." in request.text else solve(request)
        )

    with Loopback(answer) as server:
        assert play(server, tmp_path, limits={"episodes": 1}).complete
    assert solved(tmp_path) == {"0": False, "1": True, "2": True, "3": True}
