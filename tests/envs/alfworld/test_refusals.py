"""What the engine cannot play exactly is refused when the cases are listed."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.envs.alfworld.games import game_fields, grammar, problem, write_game
from vrl_core import ConfigError
from vrl_plugins_envs.alfworld import ALFWorld
from vrl_plugins_envs.alfworld.game import Game, Play

HELD = ":precondition (holds ?a ?o)"
EDITS = {
    "pddl_domain": [
        (HELD, ":precondition (forall (?r - receptacle) (opened ?r))", "forall"),
        (HELD, ":precondition (imply (isHot ?o) (holds ?a ?o))", "imply"),
        (HELD, ":precondition (not (or (isHot ?o)))", "not (or"),
        (HELD, ":precondition (owns ?a ?o)", "owns"),
        (HELD, ":precondition (holds ?a)", "(holds ?a)"),
        (HELD, ":precondition (holds ?a ?z)", "?z"),
        (HELD, f":precondition (and {'(or (isHot ?o) (isCool ?o))' * 40})", "32 ways"),
        (HELD, f":precondition {'(and' * 5000}{')' * 5000}", "32 deep"),
        (HELD, f":precondition (and {'(isHot ?o)' * 5000})", "32 facts"),
        (HELD, ":precondition (holds ?a ?o", "never closed"),
        (HELD, "", "needs :parameters"),
        ("(checked ?o)", "(forall (?x) (checked ?x))", "forall"),
        ("(checked ?o)", "(when (isHot ?o) (checked ?o))", "only conditional"),
        ("rtype otype)", "rtype otype lamp - receptacle)", ":types"),
        ("(:action look", "(:derived (isOn ?o) (isHot ?o)) (:action look", ":derived"),
    ],
    "pddl_problem": [
        ("(:init", "(:init (not (opened Fridge_bar_a))", "(not (opened"),
        ("(:init", "(:init (opened Oven_bar_a)", "oven_bar_a"),
        ("(:init", "(:init (opened)", "(opened)"),
        ("(:goal", "(:constraints", ":constraints"),
        ("(define", "(defun", "define"),
    ],
    "grammar": [
        ("{co.name}", "{__import__('os').getcwd()}", "__import__"),
        ("{co.name}", "{co.name.upper()}", "upper"),
        ("{co.name}", "{co.__class__}", "__class__"),
        ("{co.name}", "{r.name}", "'r' has no value"),
        ("{co.name}", "#missing#", "no phrase #missing#"),
        ("{co.name}", "<co>", "<co>"),
        ("{co.name}", "it; quickly", "; quickly"),
        ('"plain"', '"#state#"', "phrases deep"),
        ('"plain"', '"[{#state# | ishot(x:object)}]"', "lists are nested"),
        ('"rhs": "plain"', '"rhs": "plain", "condition": "ishot(o:object)"', "without a condition"),
        ('"rhs": "plain"', '"rhs": "plain", "chance": 0.5', "chance"),
        ('"rhs": "plain"', '"rhs": plain', "not JSON"),
        ("istoggled(o:object)", "ison(o:object)", "cannot ask 'ison"),
        ("istoggled(o:object)", "not_ishot(o:object)", "cannot ask 'not_ishot"),
        ("istoggled(o:object)", "istoggled(o:receptacle)", "two types"),
        ("istoggled(o:object)", "istoggled(o)", "istoggled(o)"),
        ("action look", "action peek", "'look' needs a template"),
        ("action look", "macro look", "macro"),
        ('"use {o}"', '"use {o.id}"', "use {o.id}"),
        ('"use {o}"', '"use [{o | ishot(o:object)}]"', "template"),
    ],
}


def refusal(folder):
    with pytest.raises(ConfigError) as caught:
        ALFWorld(data=folder).cases()
    _, file, problem = str(caught.value).partition("game.tw-pddl: ")
    assert file
    return problem


@pytest.mark.parametrize(
    ("key", "old", "new", "named"),
    [pytest.param(key, *edit, id=edit[2]) for key, edits in EDITS.items() for edit in edits],
)
def test_an_unknown_construct_is_named(tmp_path, key, old, new, named):
    write_game(tmp_path, **{key: game_fields()[key].replace(old, new)})
    message = refusal(tmp_path)
    assert message.startswith(f"{key}: ") and named in message and len(message) < 300


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"", "not JSON"),
        (b"\xff\xd8\xff\xe0", "not JSON"),
        (b"[" * 10**6, "not JSON"),
        (b"[]", "not a JSON object"),
        (b'{"solvable": "false"}', "solvable"),
        (b'{"solvable": true}', "pddl_domain"),
        (b" " * 5 * 2**20, "4 MiB"),
    ],
    ids=range(7),
)
def test_a_file_that_is_no_game_is_named(tmp_path, content, named):
    write_game(tmp_path).write_bytes(content)
    assert named in refusal(tmp_path)


def test_phrases_that_multiply_are_refused(tmp_path):
    phrases = {f"p{level}": [f"#p{level + 1}#" * 10] for level in range(10)}
    write_game(tmp_path, grammar=grammar("#p0#", **phrases, p10=["ha"]))
    assert "100,000 characters" in refusal(tmp_path)


def test_a_goal_with_too_many_matches_is_refused(tmp_path):
    write_game(tmp_path, pddl_problem=problem("(exists (?a ?b ?c ?d ?e ?f) (and))"))
    assert "100,000 matches" in refusal(tmp_path)


def test_a_phrase_that_nothing_uses_may_be_faulty(tmp_path):
    write_game(tmp_path, grammar=grammar("wait.", spare=["{o.name})}"]))
    assert len(ALFWorld(data=tmp_path).cases()) == 1


@settings(max_examples=400)
@given(st.sampled_from(list(EDITS)), st.randoms(use_true_random=True))
def test_a_damaged_game_is_refused_at_once_or_plays_without_error(key, rng):
    fields = game_fields()
    text, at = fields.pop("solvable") and fields[key], rng.randrange(len(fields[key]))
    scrap = rng.choice(
        ["", "()", "?", "-", "#", "|", text[(i := rng.randrange(len(text))) : i + 9]]
    )
    try:
        play = Play(Game.read(**fields | {key: text[:at] + scrap + text[at + rng.randrange(9) :]}))
    except ConfigError:
        return
    for _ in range(20):
        assert play.won in (True, False)
        if admissible := play.admissible():
            play.send(rng.choice(admissible))
