import subprocess
import sys

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.envs.questions.play import answer, marks, questions
from vrl_core import ConfigError, MemoryArchive, Outage
from vrl_plugins_envs.questions import scorers
from vrl_plugins_envs.questions.syntax import answer_in, find_action

# Each is the reference, the model's answer, and whether that is right.
VERDICTS = {
    "exact": [
        ("Paris", " paris. ", True),
        ("don’t know", '"Don\'t  know"', True),
        ("4.0", "4", True),
        ("Paris", '"Paris."', True),
        ("Paris", "**Paris**", True),
        ("18", "$\\boxed{18}$", True),
        ("Nine and nine.\n#### 18", "18", True),
        ("wait...", "wait.", False),
        ("007", "7", False),
        ("-5", "5", False),
        ("C++", "C", False),
        ("Paris", "It is Paris", False),
    ],
    "number": [
        ("1,000", "$1000.00", True),
        ("0.5", "1/2", True),
        ("0.5", "\\frac{1}{2}", True),
        ("0.333333333", "1/3", True),
        ("50%", "0.5", True),
        ("-3", "−3", True),
        ("1E-07", "0.0000001", True),
        ("Two and two.\n#### 4", "4", True),
        ("50", "50\\%", True),
        ("-2.5", "-2 1/2", True),
        ("3.5", "\\boxed{3.5}.", True),
        ("-5", "-$5", True),
        ("0.5%", "50%", False),
        ("50%", "0.5%", False),
        ("1234567.89", "1234567.88", False),
        ("55", "5%5", False),
        ("5", "5 million", False),
        ("5", "\\boxed{4} \\boxed{5}", False),
        ("1E-07", "0", False),
        ("10000000000", "10000000001", False),
        ("5", "4 or 5", False),
        ("5", "1/0", False),
        ("5", "9^9^9^9", False),
        ("5", "1e999999999", False),
    ],
    "math": [
        ("0.5", "\\frac{1}{2}", True),
        ("\\frac{1}{2}", "0.5", True),
        ("\\frac{1}{3}", "0.3333333", True),
        ("[0, 1]", "\\left[0,1\\right]", True),
        ("(0, 1]", "$(0,1]$", True),
        ("(x+1)^2", "x**2 + 2*x + 1", True),
        ("2\\sqrt{2}", "sqrt(8)", True),
        ("2\\sqrt{2}", "2√2", True),
        ("2\\pi", "2*pi", True),
        ("x^2", "x²", True),
        ("0.001", "1e-3", True),
        ("2.5", "2 1/2", True),
        ("6", "2(3)", True),
        ("3", "\\log_2(8)", True),
        ("5", "x = 5", True),
        ("5\\text{ cm}", "\\boxed{5}", True),
        ("So it is $\\boxed{12}$.", "12", True),
        ("\\{1, 2\\}", "2, 1", True),
        ("\\text{Evelyn}", "Evelyn", True),
        ("50\\%", "0.5", True),
        ("0", "0.0", True),
        ("2^{2024}", "4^{1012}", True),
        ("9^{9^{9^9}}", "9^{9^{9^{9}}}", True),
        ("1000", "1 000", True),
        ("18", "€18", True),
        ("30", "30°", True),
        ("5", "**5**", True),
        ("1500", "1.5 x 10^3", True),
        ("1.5", "1½", True),
        ("(0, \\infty)", "(0, ∞)", True),
        ("2\\sin x", "2*sin(x)", True),
        ("0.5", "\\text{Area} = \\frac{1}{2}", True),
        ("5", "5\\text{ sec}", True),
        ("5000000", "5 million", True),
        ("5000000", "5\\text{ million dollars}", True),
        ("5", "5\\text{ million dollars}", False),
        ("5\\text{ m}", "5 m", True),
        ("5\\text{ m}", "5 metres", True),
        ("5 cm", "5", True),
        ("5", "5 apples", True),
        ("So it is $\\boxed{5\\text{ cm}^2}$.", "5 square centimeters", True),
        ("\\$5", "5 dollars", True),
        ("4:30\\text{ p.m.}", "4:30 PM", True),
        ("30^\\circ", "30 degrees", True),
        ("40_9", "40", True),
        ("5 km", "5 cm", False),
        ("5\\text{ m}", "5\\text{ cm}", False),
        ("5\\text{ cm}", "5\\text{ cm}^2", False),
        ("5 minutes", "5 hours", False),
        ("4:30\\text{ a.m.}", "4:30\\text{ p.m.}", False),
        ("\\$5", "5 cents", False),
        ("$5", "€5", False),
        ("30^\\circ", "30\\text{ radians}", False),
        ("10_3", "10_2", False),
        ("5", "5\\text{ or more}", False),
        ("5", "5\\text{ or }\\frac{7}{2}", False),
        ("5", "5\\mathrm{i}", False),
        ("3 x", "1 + 2 x", False),
        ("2", "2 xy", False),
        ("5", "5\\text{ million}", False),
        ("2 1/2", "21/2", False),
        ("9", "4\n5", False),
        ("2:30", "1:15", False),
        ("0.5%", "50%", False),
        ("5", "\\boxed{4} \\boxed{5}", False),
        ("[0, 1]", "[0, 1)", False),
        ("\\frac{1}{3}", "0.33", False),
        ("2m", "2", False),
        ("east", "seat", False),
        ("0.0000001", "0.0000002", False),
        ("\\frac{1}{2^{99}}", "\\frac{1}{2^{98}}", False),
        ("5", "4 or 5", False),
        ("5", "\\frac{1}{0}", False),
    ],
}
EXPLOSIVE = ["9^9^9^9", "9**9**9**9", "9^{9^{9^9}}", "9^(9^(9^9))", "(10^{10})!", "e^{e^{e^{99}}}"]


def with_answers(folder, references, **options):
    rows = [[f"question {n}", each] for n, each in enumerate(references)]
    return questions(folder, [["question", "answer"], *rows], **options)


def scoring_processes():
    children = psutil.Process().children()
    return [
        c for c in children if c.status() != "zombie" and "questions.worker" in str(c.cmdline())
    ]


@pytest.mark.parametrize("scorer", VERDICTS)
async def test_verdicts(tmp_path, scorer):
    references, answers, _ = zip(*VERDICTS[scorer], strict=True)
    found = await marks(with_answers(tmp_path, references, scorer=scorer), answers)
    assert list(zip(references, answers, found, strict=True)) == VERDICTS[scorer]


async def test_a_tolerance_is_relative(tmp_path):
    environment = with_answers(tmp_path, ["200", "200"], scorer="number", tolerance=0.01)
    assert await marks(environment, ["202", "202.1"]) == [True, False]


async def test_huge_numbers_are_wrong_without_being_worked_out(tmp_path):
    environment = with_answers(tmp_path, ["5"], scorer="math")
    results = [await answer(environment, each) for each in [*EXPLOSIVE, "(" * 5000]]
    await environment.close()
    assert {(each.success, each.scores["unscored"]) for each in results} == {(False, 0)}
    assert not scoring_processes()


def test_no_part_of_an_answer_is_compiled_as_python():
    script = r"""if True:
        import contextlib, sys, sympy
        from sympy.parsing import parse_expr
        from vrl_plugins_envs.questions import maths
        maths.forbid_evaluation()
        compiled = []
        sys.addaudithook(lambda event, args: event == "compile" and compiled.append(args[0]))
        for read in (sympy.sympify, parse_expr):
            with contextlib.suppress(Exception):
                read("print(424242)")
        answers = ["print(424242)", r"\text{print(424242)} + x", "424242.5", "x^2 = 424242 * 2"]
        print(sum(maths.same_maths(each, "848485/2") for each in answers))
        print(sum("424242" in str(source) for source in compiled))
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["1", "0"], done.stderr


SCORER = """
from words import reverse

def score(answer, expected, row):
    print("chatter")
    while answer == "spin":
        pass
    if answer == "offline":
        raise ConnectionError("the judge is away")
    if answer == "wrapped":
        raise ValueError("no verdict") from ConnectionError("the judge is away")
    if answer == "odd":
        raise ValueError("cannot read it")
    return reverse(answer) == expected and row["question"] == "question 0"

def partial(answer, expected):
    return 0.5

def array(answer, expected):
    import numpy
    return numpy.array([1, 2]) == 1

def one_argument(answer):
    return True
"""


@pytest.fixture
def own(tmp_path):
    (tmp_path / "scorer.py").write_text(SCORER)
    (tmp_path / "words.py").write_text("def reverse(text):\n    return text[::-1]\n")
    return lambda name, **options: with_answers(tmp_path, ["abc"], scorer=name, **options)


async def test_a_scorer_of_ones_own_cannot_hang_a_study_or_score_an_outage(own, caplog):
    environment = own("scorer.py:score", scorer_seconds=0.2)
    results = [await answer(environment, each) for each in ("spin", "odd", "abc", "cba")]
    for each in ("offline", "wrapped"):
        with pytest.raises(Outage, match="the judge is away"):
            await answer(environment, each)
    await environment.close()
    assert [each.success for each in results] == [False, False, False, True]
    assert [each.scores["unscored"] for each in results] == [1, 1, 0, 0]
    assert "more than 0.2 s of CPU time" in caplog.text
    assert not scoring_processes()


async def test_the_run_records_the_scorer_and_what_it_imports(own, tmp_path):
    before, archive = own("scorer.py:score"), MemoryArchive()
    await before.start(archive)
    assert await archive.keep("scorer/scorer.py", None) == SCORER
    (tmp_path / "words.py").write_text("def reverse(text):\n    return text\n")
    changed = own("scorer.py:score").provenance().items() - before.provenance().items()
    assert dict(changed).keys() == {"words.py sha256"}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("scorer.py:scroe", "Did you mean 'score'"),
        ("missing.py:score", "missing.py failed to load"),
        ("scorer.py:partial", "returns True or False: 0.5"),
        ("scorer.py:array", "returns True or False: array"),
        ("scorer.py:one_argument", r"called as function\(answer, expected\)"),
    ],
)
def test_a_bad_scorer_is_refused_before_the_run(own, name, message):
    with pytest.raises(ConfigError, match=message):
        own(name)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Finish[[0, 1]]", "[0, 1]"),
        ("finish [[0, 1)].", "[0, 1)"),
        ("Finish[(0, 1] \\cup [2, 3]]", "(0, 1] \\cup [2, 3]"),
        ("Finish[]0, 1[]", "]0, 1["),
        ("Finish[\\sqrt[3]{2}]", "\\sqrt[3]{2}"),
        ("Finish[4] (see [1])", "4"),
        ("Finish[4]\nFinish[5]", "4"),
        ("So:\nFinish[[1, 2]\n[3, 4]]\nDone [ok]", "[1, 2]\n[3, 4]"),
        ("Finish[a) or b)]", "a) or b)"),
        ("Finish[:(]", ":("),
    ],
)
def test_brackets_survive_inside_finish(text, expected):
    assert answer_in(find_action(text)) == expected


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text("0123456789.,-+eE/%$ '\\{}frac[]()", min_size=1, max_size=12))
def test_no_text_breaks_a_scorer_and_each_equals_itself(text):
    assert scorers.same_text(text, text)
    assert scorers.same_number(text, text, 0) in (True, False)
    assert not scorers.same_number(text, "123456789012345", 0)
    assert not scorers.same_choice(text, "B", ["x", "y"])
