import hashlib
import json

import pandas
import pytest

from tests.envs.questions.play import marks, questions, tasks
from vrl_core import ConfigError

ROWS = [
    {"question": 'Half of 1, or "one" half?', "answer": "0.5", "family": "café"},
    {"question": "Two lines:\nwhat is $1\\,000 + 234$?", "answer": "1234", "family": "café"},
    {"question": "3 - 10?", "answer": "-7", "family": "tea"},
]
FRAME = pandas.DataFrame(ROWS)
NUMERIC = FRAME.astype({"answer": float})
CLEAN = FRAME.to_csv(index=False)
SAVED = {
    "excel.csv": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "unicode.txt": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "german.csv": NUMERIC.to_csv(index=False, sep=";", decimal=","),
    "grouped.csv": CLEAN.replace("1234", '"1,234"'),
    "grouped-german.csv": FRAME.to_csv(sep=";").replace("1234", "1.234").replace("0.5", "0,5"),
    "titled.csv": "My questions, 2026\n,,\n" + CLEAN.replace("\n3 -", "\n,,\n3 -") + ",,\n",
    "row-ends.csv": FRAME.assign(x="").to_csv(index=False).replace("family,x", "family"),
    "unnamed.csv": FRAME.assign(x="").to_csv(index=False).replace("family,x", "family,"),
    "typed.CSV": CLEAN.replace("question,answer,family", "Question , ANSWER,Family"),
    "one-family.csv": CLEAN.replace("1234,café", "1234,Cafe\u0301 "),
    "array.json": json.dumps(ROWS, indent=1),
    "wrapped.json": json.dumps({"version": 2, "data": ROWS}),
    "columns.json": json.dumps(NUMERIC.to_dict("list")),
    "pandas.json": NUMERIC.to_json(),
    "lines.jsonl": NUMERIC.to_json(orient="records", lines=True).replace("answer", "Answer", 1),
    "hub.parquet": NUMERIC.to_parquet(),
}


@pytest.mark.parametrize("name", SAVED)
@pytest.mark.parametrize("scorer", ["exact", "number"])
async def test_a_file_plays_the_same_however_it_was_saved(tmp_path, name, scorer):
    saved = questions(tmp_path, SAVED[name], name, scorer=scorer)
    assert saved.cases() == questions(tmp_path, CLEAN).cases()
    assert await tasks(saved) == [row["question"] for row in ROWS]
    assert await marks(saved, ["0.5", "1234", "-7"]) == [True] * 3
    assert await marks(saved, ["5", "1.234", "7"]) == [False] * 3
    assert not saved.notes


def test_ids_survive_sorting_and_new_rows_and_the_hash_does_not(tmp_path):
    before = questions(tmp_path, CLEAN)
    after = questions(tmp_path, FRAME[::-1].to_csv(index=False) + "New?,1,tea\n")
    assert set(before.cases()) < set(after.cases())
    assert before.provenance() == {"questions_sha256": hashlib.sha256(CLEAN.encode()).hexdigest()}
    assert before.provenance() != after.provenance()


def test_columns_are_named_in_any_letter_case(tmp_path):
    content = "UID,Problem Text,Gold,Topic\nx1,Why?,so,logic\n"
    options = {"question": "problem_text", "answer": "GOLD", "id": "uid", "family": "topic"}
    (case,) = questions(tmp_path, content, **options).cases()
    assert (case.id, case.family) == ("x1", "logic")


def test_duplicates_and_empty_answers_are_left_out_and_pointed_out(tmp_path):
    environment = questions(tmp_path, "question,answer\na?,1\nb?,\na? ,1\n,2\nc?,0\nTotal,4")
    assert len(environment.cases()) == 2
    assert environment.notes == [
        "Rows of q.csv left out, as having no question: line 5.",
        "Rows of q.csv left out, as having an empty answer: line 3.",
        "Rows of q.csv left out, as a spreadsheet's total: line 7.",
        "Rows of q.csv left out, as duplicates of an earlier question: line 4.",
    ]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("questoin,answer\na,1", {}, "no column question.*Did you mean 'questoin'"),
        ("question,answer\na,1", {"family": "topic"}, "no column topic; it has question, answer"),
        ("question,answer,Answer\na,1,2", {}, "two columns are called answer"),
        ("question,answer\na,1\nb, c,2", {}, "line 3: it has more cells"),
        ("question,answer,\na,2,\nb,1,000", {}, "line 3: it has more cells.*quotes"),
        ("question,answer,,\na,1,000,,", {}, "line 2: it has more cells.*quotes"),
        ("question,answer,family\na,2,\nb,1,000,", {}, "line 3: it has more cells.*quotes"),
        ('question,answer\n"a\nb",1\n"c,2\nd,3', {}, "line 4: .*Check its quotes"),
        ("question,answer\na,1\na,2", {}, "line 3: .*duplicate of the question on line 2"),
        ("id,question,answer\n1,a,1\n1,b,2", {}, "line 3: the id '1' is already that of line 2"),
        ("id,question,answer\n1,a,1\n,b,2", {}, "line 3: id is empty"),
        ("question,answer\na,\n", {}, "no row with both"),
        ("question,answer\na,#NAME?", {}, "line 2: .*spreadsheet"),
        ("question,answer\na,02-Jan", {"scorer": "math"}, "line 2: .*spreadsheet"),
        ("question,answer\na,So \\boxed{5}.", {}, 'line 2: .*worked solution.*"math"'),
        ("Question,A,B,Answer\nWhere?,Rome,Paris,B", {}, "show no choices.*choices = "),
        ("question,answer\na,1.23457E+11", {}, "line 2: .*spreadsheet"),
        ("question,answer\na,####", {"scorer": "math"}, "line 2: .*spreadsheet"),
        ("question,answer\na,five", {"scorer": "number"}, "line 2: .*not a number"),
        ("question;answer\na;1,234", {}, "line 2: .* may be 1234 or 1.234.*decimal"),
        ("question,answer\na,1", {"scorer": "maths"}, "Did you mean 'math'"),
        ("question,answer,choices\na,A,only one", {}, "line 2: it needs from 2 to 26 choices"),
        ("question,answer,choices\na,A,x|y\nb,C,x|y", {}, "line 3: .*'C' is not the letter"),
        ("question,answer,choices\na,1,x|y", {}, 'answer_is = "index" or "position"'),
        ("question,answer\ncafé,1".encode("cp1252"), {}, "not UTF-8"),
        (b"PK\x03\x04\x14\x00\x06\x00\x08\x00", {}, "Save the table as CSV"),
        ("", {}, "is empty"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, options, message):
    with pytest.raises(ConfigError, match=message):
        questions(tmp_path, content, **options)


async def test_a_doubtful_decimal_mark_is_settled_by_an_option(tmp_path):
    environment = questions(tmp_path, "question;answer\na;1,234", decimal=",")
    assert await marks(environment, ["1.234"]) == [True]
    assert await marks(environment, ["1234"]) == [False]


@pytest.mark.parametrize(
    ("record", "options"),
    [
        ({"choices": ["Rome", "Paris, TX"], "answer": "b"}, {}),
        ({"choices": ["Rome", "Paris, TX"], "answer": 1}, {"answer_is": "index"}),
        ({"choices": ["Rome", "Paris, TX"], "answer": 2}, {}),
        ({"choices": {"text": ["Rome", "Paris, TX"], "label": ["A", "B"]}, "answer": "B"}, {}),
        ({"choices": "['Rome', 'Paris, TX']", "answer": "paris, tx"}, {}),
        ({"choices": "['Rome' 'Paris, TX']", "answer": "(B)"}, {}),
        ({"choices": "A) Rome\nB) Paris, TX", "answer": "B"}, {}),
        ({"choices": "Rome | Paris, TX", "answer": "B"}, {"scorer": "choice"}),
        ({"a": "Rome", "b": "Paris, TX", "c": "", "answer": "B"}, {"choices": ["A", "B", "C"]}),
    ],
)
async def test_choices_are_read_in_their_usual_layouts(tmp_path, record, options):
    content = json.dumps([{"question": "Where?", **record}])
    environment = questions(tmp_path, content, "q.json", **options)
    assert await tasks(environment) == ["Where?\nA. Rome\nB. Paris, TX"]
    verdicts = {"B": True, "(b)": True, "B. Paris, TX": True, "Paris, TX": True}
    verdicts |= {"**B**": True, "Option B": True, "B - Paris, TX": True, "\\boxed{B}": True}
    verdicts |= {"A": False, "C": False, "B. Rome": False, "A or B": False, "1": False}
    assert {each: (await marks(environment, [each]))[0] for each in verdicts} == verdicts


def test_a_list_of_answers_that_pandas_saved_as_text_is_pointed_out(tmp_path):
    content = pandas.DataFrame([{"question": "a", "answer": ["NYC", "New York"]}]).to_csv()
    assert "counts only as a whole" in questions(tmp_path, content).notes[0]


def test_a_last_row_that_may_be_cut_off_is_pointed_out(tmp_path):
    (note,) = questions(tmp_path, "question,answer,family\na,1,x\nb,12").notes
    assert note.endswith("as if the file were cut off: line 3.")


@pytest.mark.parametrize(("text", "options"), [("(a) x (b) y", {}), ("Grade?", {"choices": ""})])
async def test_letters_need_no_column_of_choices(tmp_path, text, options):
    environment = questions(tmp_path, f"question,answer,note\n{text},B,-", **options)
    assert await marks(environment, ["b"]) == [True]


@pytest.mark.parametrize("cell", [r'["\frac{1}{2}", "\nu"]', r"['\\frac{1}{2}', '\\nu']"])
async def test_latex_in_a_list_of_choices_keeps_its_backslashes(tmp_path, cell):
    environment = questions(tmp_path, [["question", "answer", "choices"], ["Which?", "A", cell]])
    assert await tasks(environment) == ["Which?\nA. \\frac{1}{2}\nB. \\nu"]


async def test_any_of_a_list_of_answers_counts_but_a_list_of_numbers_is_one_answer(tmp_path):
    rows = [{"question": "a", "answer": ["NYC", "New York"]}, {"question": "b", "answer": [0, 1]}]
    environment = questions(tmp_path, json.dumps(rows), "q.json")
    assert await marks(environment, ["new york", "[0, 1]"]) == [True, True]
    assert await marks(environment, ["York", "0"]) == [False, False]
    assert "any one counts: record 1." in environment.notes[0]
