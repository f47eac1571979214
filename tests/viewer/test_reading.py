"""What the viewer works out from a record: changes and glimpses."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vrl_core.tools.view.cases import GLIMPSE_CHARS, glimpse
from vrl_core.tools.view.guidance import MAX_COMPARED_LINES, changes
from vrl_plugins_updates.vex2 import VEX2

lines = st.lists(st.sampled_from(["a", "b", "c", "a longer line", " "]), max_size=12)


@given(lines, lines)
def test_changes_hold_both_texts(old, new):
    found = changes("\n".join(old), "\n".join(new))
    assert [line for mark, line in found if mark != "added"] == old
    assert [line for mark, line in found if mark != "removed"] == new


def test_a_sliding_window_keeps_its_middle():
    marks = [mark for mark, _ in changes("one\ntwo\nthree", "two\nthree\nfour")]
    assert marks == ["removed", "kept", "kept", "added"]


def test_advice_too_long_to_compare_is_shown_as_replaced():
    found = changes("a", "a\n" * (MAX_COMPARED_LINES + 1))
    assert found[:2] == [("removed", "a"), ("added", "a")]


def test_a_long_page_is_glimpsed_where_it_changed():
    page = "<div>" * 500 + "<input{}>" + "</div>" * 500
    seen = glimpse(page.format(" checked"), page.format(""))
    assert "<input checked>" in seen
    assert len(seen) <= GLIMPSE_CHARS + 2
    assert glimpse(page, page) is None


@pytest.mark.parametrize(
    "wrapped",
    [
        "\n    and **wait**.",
        "\nand **wait**.",
        "\n\n    and\r\n\t**wait**.",
        "\n   and\n   **wait**.",
    ],
)
def test_a_leaf_of_vex2_that_wraps_is_whole(wrapped):
    leaves = f"  - [next, 2] Knock{wrapped}\n  - [parked, 0] Leave."
    plan = f"**Tree**\n- Which?\n{leaves}\nDirections:\nGo."
    (decision,) = VEX2.outline(plan).children
    assert [leaf.text for leaf in decision.children] == ["Knock and wait.", "Leave."]
