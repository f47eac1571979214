import pytest
from hypothesis import given
from hypothesis import strategies as st

from vrl_plugins_envs.miniwob.blocks import MAX_ACTIONS, actions_in, read
from vrl_plugins_envs.miniwob.syntax import ALL_ACTIONS, Action, Refusal, parse

CLICK, UP = "click_xpath(\"//a[text()='x (1)']\")", 'press("arrowup")'


@pytest.mark.parametrize(
    ("reply", "actions"),
    [
        (f"{CLICK}\r\n{UP}\r\n", [CLICK, UP]),
        (f"```python\nagent.{CLICK}  # the link\nawait agent.{UP};\n```", [CLICK, UP]),
        (f"1. `{CLICK}`\n- **{UP}**", [CLICK, UP]),
        (f"**Action:** {CLICK}; {UP}, {UP}", [CLICK, UP, UP]),
        (f"I could use {CLICK} here.\n{UP}\nThat should do it (I hope).", [UP]),
        (f"{UP} to go up (I hope)", [UP]),
        ('agent.press(\n    "arrowup",\n)', [UP]),
        ('PRESS("Enter")', ['press("Enter")']),
        (f"for _ in range(3):\n    {UP}\n\n    {CLICK}\n{UP}", [UP, CLICK] * 3 + [UP]),
        (f"for i in range(1, 3): agent.{UP}\n{CLICK}", [UP, UP, CLICK]),
        (f"for _ in range(2):\n{UP}", [UP, UP]),
        (f"for _ in range(5 - 2):\n    {UP}\n{CLICK}", [UP, UP, UP, CLICK]),
        (f"for _ in range(9, 3 * 1, -3):  # back\n    {UP}", [UP, UP]),
        (f"`{UP}` and then `{CLICK}`", [UP, CLICK]),
        (f"```python\n{UP}\n```\n```\n# now the link\n{CLICK}\n```", [UP, CLICK]),
        (f"for a in range(2):\n\tfor b in range(2):\n\t\t{UP}\n\t{CLICK}", [UP, UP, CLICK] * 2),
        (f"for _ in range(0):\n  {UP}\n{CLICK}", [CLICK]),
        ("import os\nos.system('true')\nDone.", []),
    ],
)
def test_actions_are_found_in_what_chat_models_send(reply, actions):
    assert read(reply) == actions


@pytest.mark.parametrize(
    ("block", "reason"),
    [
        (f"if checked:\n    {UP}\nelse:\n    {CLICK}\n{UP}", "`if checked:` cannot be run"),
        (f"if checked: {UP}", "`if checked: press"),
        (f"while True:\n    {UP}\n{CLICK}", "`while True:`"),
        (f"for _ in range(n):\n    {UP}\n{CLICK}", "range.n.:` cannot be run"),
        (f"for _ in range(9**9**9):\n    {UP}", "cannot be run"),
        (f"for _ in range(1 // 0):\n    {UP}", "cannot be run"),
        (f"for key in ['a', 'b']:\n    {UP}", "`for key in"),
        (f"for _ in range(2):\n{UP}\n{CLICK}", "no body"),
        (f"for _ in range(2):\n    {UP}\n  {CLICK}", "indentation"),
        (f"for _ in range(2):\n    {UP}\n    break", "`break`"),
        (f"{UP}\nselect('a')\n{CLICK}", "`select"),
        (f"{UP}; select('a'); {CLICK}", "select"),
        (f"{UP}\ntime.sleep(1)", "`time.sleep"),
        (f"name = 'Ann'\n{CLICK}", "`name = "),
        (f"{CLICK}\ntype(name)\n{UP}", "plain values"),
        (f"{UP}\nUnless it is at the top\n{CLICK}", "`Unless"),
        (f"{UP}\nand afterwards {CLICK}", "`and afterwards"),
        (f"{UP} if low else {CLICK}", "cannot be run"),
        (f"{UP} or {CLICK}", "cannot be run"),
        (f"{UP} * 3\n{CLICK}", "cannot be run"),
        (f"{UP} to go up (twice)", "cannot be run"),
        (f"Do this 3 times:\n  {UP}\n{CLICK}", "`Do this"),
    ],
)
def test_a_block_that_cannot_be_done_as_written_is_refused_whole(block, reason):
    assert read(block) == [block]
    with pytest.raises(Refusal, match=f"^Nothing in this block was done.*{reason}"):
        actions_in(block)


def test_loops_are_bounded_however_they_nest():
    assert read(f"for _ in range({MAX_ACTIONS}): {UP}") == [UP] * MAX_ACTIONS
    loops = "".join(f"{' ' * depth}for _ in range(999999999):\n" for depth in range(2000))
    with pytest.raises(Refusal, match="at most 1000 actions"):
        actions_in(f"{loops}{' ' * 2000}{UP}")


@pytest.mark.parametrize(
    ("action", "parsed"),
    [
        ("agent.type('it\\'s \\d')", Action("type", "it's \\d")),
        ('click_xpath(xpath="//a")', Action("click_xpath", "//a")),
        ("click_xpath('//a[text()='x']')", Action("click_xpath", "//a[text()='x']")),
        ('type("\\ud83d\\ude00")', Action("type", "😀")),
        ('scroll("//p", -5.5)', Action("scroll", "//p", (-5.5,))),
    ],
)
def test_arguments_are_read_as_literals(action, parsed):
    assert [parse(each, ALL_ACTIONS) for each in read(action)] == [parsed]


@pytest.mark.parametrize(
    "action",
    ["type(open('x', 'w'))", 'type("a" * 9)', "type(f'{1}')", "type()", "wait(1e999)", "wait('1')"],
)
def test_code_is_refused_and_not_run(action, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(Refusal, match="plain values"):
        parse(*read(action), ALL_ACTIONS)
    assert not list(tmp_path.iterdir())


@given(st.lists(st.text(max_size=40), max_size=5))
def test_any_typed_text_comes_back_as_it_was(texts):
    actions = read("\n".join(f"type({text!r})" for text in texts))
    assert [parse(action, ALL_ACTIONS).text for action in actions] == texts


PIECES = [*"()'\"\\\n\0 ,;=*1", "type(", "drag(", "agent.", "for _ in range(9):", "\ud800", "/"]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_reply_gives_actions_or_refusals(reply):
    for action in [reply, *read(reply)]:
        try:
            assert parse(action, ALL_ACTIONS).name in ALL_ACTIONS
        except Refusal as refusal:
            assert str(refusal).endswith((".", "?"))


def test_named_values_go_to_the_parameters_that_they_name():
    assert parse("drag(1, y2=4, x2=3, y1=2)", ALL_ACTIONS) == Action("drag", "", (1, 2, 3, 4))
    assert parse('type(characters="a")', ALL_ACTIONS) == Action("type", "a")
    with pytest.raises(Refusal, match=r"click_at\(x, y\)"):
        parse("click_at(top=1, left=2)", ALL_ACTIONS)
