import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vrl_plugins_envs.hotpotqa.scoring import exact_match, f1, normalise


@pytest.mark.parametrize(
    ("answer", "normal"),
    [
        ("The  Quick,\tFox!", "quick fox"),
        ("U.S.A.", "usa"),
        ("a-ha", "aha"),  # punctuation goes before articles do
        ("a.", ""),
        ("Theatre an Anna", "theatre anna"),
        ("1990–91", "1990–91"),  # only ASCII punctuation goes
        ("the–end", "–end"),
        ("Éire\xa0", "éire"),
    ],
)
def test_answers_are_normalised_in_the_official_order(answer, normal):
    assert normalise(answer) == normal


@pytest.mark.parametrize(
    ("answer", "gold", "score"),
    [
        ("red red fox", "red fox den hole", 4 / 7),
        ("fox red", "red fox", 1),
        ("yes it is", "yes", 0),
        ("no", "no way", 0),
        ("noanswer", "noanswer given", 0),
        ("Yes.", "yes", 1),
        ("", "fox", 0),
        ("the", "a", 0),
    ],
)
def test_f1_counts_shared_tokens_except_for_yes_and_no(answer, gold, score):
    assert f1(answer, (gold,)) == pytest.approx(score)


@given(st.text(string.printable), st.text(string.printable))
def test_scores_are_symmetric_and_ignore_dressing(answer, gold):
    assert 0 <= f1(answer, (gold,)) == f1(gold, (answer,)) <= 1
    assert exact_match(f'The "{gold.upper()}".', (gold,))
