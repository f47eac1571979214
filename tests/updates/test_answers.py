"""What a writer thought, or said around its answer, does not reach a memory."""

import json

import pytest

from tests.core.thinking import THINKING, UNKNOWN_THINKING
from vrl_core import Reply
from vrl_core.testing import drive_update
from vrl_plugins_updates import ACE, VEX2, Cheatsheet, Reflexion

FAILURE = [("look", "Nothing.")]


def writing(content):
    """An answer that every update can use."""
    operations = json.dumps({"operations": [{"content": content}]})
    return f"<cheatsheet>{content}</cheatsheet>\n{operations}"


def advice_after(update, reply):
    """The advice after one failure, if every call gets this reply."""
    return drive_update(update, [FAILURE], lambda prompt: reply).advice[0]


@pytest.mark.parametrize("update", [Reflexion, Cheatsheet, ACE, VEX2])
def test_thinking_in_any_markup_reaches_no_memory(update):
    for markup in [*THINKING, *UNKNOWN_THINKING]:
        reply = markup.format("So:\n" + writing("SECRET")) + "Well.\n" + writing("LESSON") + "</s>"
        trace = drive_update(update(), [FAILURE], lambda prompt, reply=reply: reply)
        (advice,) = trace.advice
        assert "LESSON" in advice, markup
        assert "SECRET" not in "".join([advice, *trace.prompts]) and "</s>" not in advice, markup


@pytest.mark.parametrize("update", [Reflexion, Cheatsheet, ACE, VEX2])
@pytest.mark.parametrize("opening", ["<reasoning>", "[THINK]", "<musing>\n"])
def test_thinking_that_was_cut_off_leaves_the_memory_empty(update, opening):
    reply = Reply(opening + writing("SECRET"), stop_reason="length")
    assert advice_after(update(), reply) == ""


@pytest.mark.parametrize(
    "text",
    ["<button>OK</button> was covered.", "<mistake>A.</mistake>\n<fix>B.</fix>", "[1] Go left."],
)
def test_a_reflection_keeps_its_own_markup(text):
    assert advice_after(Reflexion(), text) == f"After trial 1: {text}"


SHEET = "- Look first.\n- Then <b>open</b>."


@pytest.mark.parametrize(
    "reply",
    [
        f"<cheatsheet>\n{SHEET}\n</cheatsheet>\nIt is between `<cheatsheet>` and `</cheatsheet>`.",
        f"<cheatsheet>{SHEET}</cheatsheet> It is between <cheatsheet> and </cheatsheet>.",
        f"<cheatsheet>{SHEET}</cheatsheet>\nI wrote <cheatsheet> at first, then </cheatsheet>",
        f"<cheatsheet>\n{SHEET}\n</cheatsheet>\nAs asked, it opens with <cheatsheet>",
        f"I put it between <cheatsheet> and </cheatsheet>.\n<cheatsheet>\n{SHEET}\n</cheatsheet>",
        f"<cheatsheet>\n{SHEET}",
        f"Here it is, between <cheatsheet> and </cheatsheet>:\n<cheatsheet>\n{SHEET}\n",
        f"Here: <cheatsheet>{SHEET}</cheatsheet> Done.",
        f"Here: <cheatsheet>{SHEET}",
        f"```xml\n<Cheatsheet>\n{SHEET}\n</Cheatsheet>\n```",
        f"<cheatsheet>\n{SHEET}\n</cheatsheet>\nZwischen\n<cheatsheet> und </cheatsheet>\ngesetzt.",
        f"<cheatsheet>\n{SHEET}\n</cheatsheet>\n<cheatsheet> and its closing tag are there.",
        f'<cheatsheet version="2">\n{SHEET}\n</cheatsheet>',
        f"**<cheatsheet>**\n{SHEET}\n**</cheatsheet>**",
        f"<cheatsheet>\n{SHEET}\n<cheatsheet>",
        f"```xml\n<cheatsheet>\n{SHEET}\n```",
        f"<cheatsheet>\nA draft.\n</cheatsheet>\nBetter:\n<cheatsheet>\n{SHEET}\n</cheatsheet>",
    ],
)
def test_the_sheet_is_found_however_its_tags_are_mentioned(reply):
    assert advice_after(Cheatsheet(), reply) == SHEET


def test_a_sheet_may_name_its_own_tags():
    sheet = "- Write <cheatsheet> and </cheatsheet> once.\n- Look."
    assert advice_after(Cheatsheet(), f"<cheatsheet>\n{sheet}\n</cheatsheet>") == sheet


@pytest.mark.parametrize(
    "reply", ["It goes between <cheatsheet> and </cheatsheet>.", "I cannot fill <cheatsheet> tags."]
)
def test_talk_about_the_tags_is_no_sheet(reply):
    assert advice_after(Cheatsheet(), reply) == ""


def test_a_stray_closing_tag_in_a_sheet_is_not_the_end_of_thinking():
    sheet = "- Look.\n</item>\n- Open."
    assert advice_after(Cheatsheet(), f"<cheatsheet>\n{sheet}\n</cheatsheet>") == sheet


def test_a_draft_does_not_stand_in_for_a_sheet_that_was_cut_off():
    text = "<cheatsheet>\nA draft.\n</cheatsheet>\nBetter:\n<cheatsheet>\n- Lo"
    assert advice_after(Cheatsheet(), Reply(text, stop_reason="length")) == ""


def test_the_old_sheet_quoted_after_the_new_one_does_not_replace_it():
    old, new = "<cheatsheet>\nOld.\n</cheatsheet>", "<cheatsheet>\nNew.\n</cheatsheet>"
    trace = drive_update(Cheatsheet(), [FAILURE] * 2, [old, f"{new}\nIt replaces:\n{old}"])
    assert trace.advice == ["Old.", "New."]


BULLET = 'Never type </s> or <think>, and click["a"].'
ADDITION = json.dumps({"reasoning": "So.", "operations": [{"content": BULLET}]})


@pytest.mark.parametrize(
    "reply",
    [
        ADDITION,
        ADDITION.replace("operations", "Operations"),
        ADDITION + '\nMind the 12" size in click[large]',
        ADDITION + '\nWith nothing new I would send {"operations": []}.',
        'The format is {"operations": [{"content": "..."}]}:\n' + ADDITION,
    ],
)
def test_aces_additions_are_found_among_other_json(reply):
    assert advice_after(ACE(), reply) == f"## Others\n- [b1] {BULLET}"
