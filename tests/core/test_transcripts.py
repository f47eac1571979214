import re

from hypothesis import given
from hypothesis import strategies as st

from vrl_core import Failure, Step, condense
from vrl_core.contract.transcripts import LEFT_OUT

PAGES = st.lists(
    st.builds(str.__mul__, st.sampled_from("abcde"), st.sampled_from([70, 200, 900])), min_size=1
)


def test_a_transcript_gives_a_repeated_observation_once():
    page = "A long page. " * 20
    failure = Failure("Find it.", page, [Step("look", page, "Hmm."), Step("", "No action.")])
    assert failure.transcript.count(page) == 1
    assert (
        "Thought: Hmm.\nAction: look\nObservation 1: [Same as observation 0.]" in failure.transcript
    )
    assert "Hmm." not in failure.render(thoughts=False)


@given(PAGES, st.integers(100, 2000))
def test_condensed_observations_fit_keep_the_latest_and_refer_only_to_what_is_shown(pages, limit):
    shown = condense(pages, limit)
    assert shown[-1] != LEFT_OUT
    assert sum(len(text) for text in shown if text[0] != "[") <= limit
    for page, text in zip(pages, shown, strict=True):
        if reference := re.fullmatch(r"\[Same as observation (\d+)\.\]", text):
            text = shown[int(reference[1])]
            assert text != LEFT_OUT
        assert text == LEFT_OUT or text[0] == page[0]


def test_a_growing_history_seldom_changes_its_prefix():
    pages = [f"{number:0100}" for number in range(200)]
    views = [condense(pages[:end], 4000) for end in range(1, 201)]
    assert sum(new[:-1] != old for old, new in zip(views, views[1:], strict=False)) <= 9  # noqa: RUF007
