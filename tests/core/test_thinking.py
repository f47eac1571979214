import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.core.thinking import THINKING, UNKNOWN_THINKING
from vrl_core import split_thinking


@pytest.mark.parametrize("markup", THINKING)
@pytest.mark.parametrize("draft", ["SECRET", "A 12\" pan?\n```\nSECRET\nIt's so."])
def test_thinking_is_parted_from_the_answer(markup, draft):
    if "```" in markup:
        draft = "SECRET"
    answer, thinking = split_thinking(markup.format(draft) + "The answer.")
    assert answer == "The answer."
    assert "SECRET" in thinking


@pytest.mark.parametrize("markup", UNKNOWN_THINKING)
def test_an_element_that_was_not_asked_for_is_thinking(markup):
    text = markup.format("SECRET") + "<plan>Go.</plan> Done."
    assert split_thinking(text, expected=["plan"])[0] == "<plan>Go.</plan> Done."
    assert split_thinking(text) == (text, "")


@pytest.mark.parametrize(
    "text",
    ["<think>So", "[THINK]So", "<reasoning>So", "analysisSo", "<|channel|>analysis<|message|>So"],
)
def test_thinking_that_was_cut_off_is_no_answer(text):
    assert split_thinking(text) == ("", "So")


@pytest.mark.parametrize(
    "text",
    [
        "Go.</s>",
        "<s> Go.</s>",
        "Go.<|end|>",
        "<|begin_of_box|>Go.<|end_of_box|>",
        "Go. [/INST] Stop.",
        "Go.</s>[INST] And now? [/INST] Stop.",
        "Go.<|im_end|>\n<|im_start|>user\nAnd now?<|im_end|>",
        "<|im_start|>assistant\nGo.<|im_end|>",
        "<|start_header_id|>assistant<|end_header_id|>\n\nGo.<|eot_id|>",
        "Go.<end_of_turn>\n<start_of_turn>user\nStop.",
        "Go.<｜end▁of▁sentence｜>Stop.",
        "Go.[|endofturn|]",
        "Go.<|never_seen|>user\nStop.",
        "<|START_RESPONSE|>Go.<|END_RESPONSE|>",
        "<|channel|>final<|message|>Go.<|return|>",
    ],
)
def test_control_tokens_and_a_run_on_turn_are_dropped(text):
    assert split_thinking(text) == ("Go.", "")


@pytest.mark.parametrize(
    "text",
    [
        '  type("<think>a</think> </s>")\n',
        "Split at `</think>` and `<|end|>`.",
        "```python\n# strips </think> and </s>\ntext = '''\n<think>\n'''\n```",
        "Search[THINK] or Search [Thinking]",
        "[Reasoning] It is red.",
        "The price was <s>$9</s> $5, in a <span>.",
        "analysis = load()",
        "Write no <think> tag.",
    ],
)
def test_markup_that_is_only_talked_about_stays(text):
    assert split_thinking(text) == (text, "")


PIECES = ["<think>", "</think>", "<|end|>", "</s>", "[THINK]", "\n", " ", "a", "<b>", "analysis"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_nothing_is_added_to_an_answer(text):
    remaining = iter(text)
    assert all(character in remaining for character in "".join(split_thinking(text)[0].split()))
