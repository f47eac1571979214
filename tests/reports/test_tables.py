import pytest

import vrl_core
from tests.reports.studies import entry, noted, versus
from vrl_core import ConfigError

CLEAN = """case,condition,first_success,family
a 1,retry,1,café
a 1,méthode,1,café
a2,retry,,café
a2,méthode,3,café
b1,retry,2,tea
b1,méthode,,tea
"""
SAVED = {
    "Excel UTF-8": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(";3;", ";3,0;"),
    "a separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "a title and empty rows": "My results, 2026\n,,,\n\n"
    + CLEAN.replace("\nb1", "\n,,,\nb1")
    + ",,,\n",
    "a typed header": CLEAN.replace(
        "case,condition,first_success", "Case , CONDITION,First Success"
    ),
    "pandas floats": CLEAN.replace(",3,", ",3.0,").replace(",2,", ",2E+00,"),
    "quotes and padding": CLEAN.replace(",retry,", ', "retry", '),
    "an index and trailing cells": "".join(
        f"{n or ''},{x},,\n" for n, x in enumerate(CLEAN.splitlines())
    ),
    "a name in another case": CLEAN.replace("b1,retry", "b1,Retry"),
    "other spaces and accents": CLEAN.replace("a 1,méthode", "a\xa01,méthode").replace(
        "b1,mé", "b1,me\u0301"
    ),
    "two files joined": CLEAN.replace("b1,retry", CLEAN.splitlines()[0] + "\nb1,retry"),
}


@pytest.fixture
def read(tmp_path):
    def read(content, trials=3, **options):
        path = tmp_path / "outcomes.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return vrl_core.report(path, trials=trials, **options)

    return read


@pytest.mark.parametrize("how", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, how):
    report = read(SAVED[how])
    assert report == read(CLEAN)
    assert entry(report, "méthode")["curve"] == pytest.approx([1 / 3, 1 / 3, 2 / 3])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "b1,retry,1,tea\n", "line 8: case 'b1' under 'retry' is a duplicate of line 6"),
        (CLEAN.replace(",3,", ",0,"), "line 5: first_success is '0'.*counting from 1"),
        (CLEAN.replace(",3,", ",2.5,"), "line 5: first_success is '2.5'"),
        (CLEAN.replace(",3,", ",-1,"), "line 5: first_success is '-1'"),
        (CLEAN.replace(",3,", ",#N/A,"), "line 5: first_success is '#N/A'"),
        (CLEAN.replace(",3,", ",3,0,"), "line 5: it has more cells than the header"),
        (CLEAN.replace(",3,café", ",3,tea"), "line 5: case 'a2' is in the family 'tea'"),
        (CLEAN + "Total,,6,\n", "line 8: condition is empty"),
        (
            CLEAN.replace("first_success", "solved"),
            "no column first_success.*it has case, condition, solved",
        ),
        (CLEAN.replace("family", "famly"), "'famly' is not a column. Did you mean 'family'"),
        (CLEAN.replace("family", "case"), "two columns are called case"),
        (CLEAN.replace(",3,café", ',3,"café'), "line 5: .*Check its quotes"),
        (CLEAN.splitlines()[0], "no rows"),
        ("", "is empty"),
        (b"PK\x03\x04\x14\x00\x06\x00\x08\x00", "not text. Save the table as CSV"),
        (
            "case,condition,first_success\n" + "".join(f"a,{n},1\n" for n in range(10_001)),
            "swapped",
        ),
    ],
    ids=lambda value: value[-25:] if isinstance(value, str) and "\n" not in value else "",
)
def test_a_bad_table_is_refused_with_its_cause(read, content, message):
    with pytest.raises(ConfigError, match=f"outcomes.csv.*{message}"):
        read(content)


def test_utf8_is_never_taken_for_another_encoding(read):
    assert "x×y" in read(CLEAN.replace("méthode", "x×y"))["settings"][0]["conditions"]


def test_a_family_given_once_holds_for_its_case_and_na_is_none(read):
    assert read(CLEAN.replace(",3,café", ",3,")) == read(CLEAN)
    assert list(read(CLEAN.replace("tea", "NA"))["settings"][0]["families"]) == ["café"]


def test_the_number_of_trials_is_never_guessed(read):
    with pytest.raises(ConfigError, match="--trials 6"):
        read(CLEAN, trials=None)


def test_a_misspelt_baseline_gets_a_suggestion(read):
    with pytest.raises(ConfigError, match="Did you mean 'retry'"):
        read(CLEAN, baseline="retyr")


def test_the_baseline_is_retry_wherever_it_comes_and_else_the_first(analyse):
    assert analyse({"method": [1], "Retry": [1]})["baseline"] == "Retry"
    assert analyse({"method": [1], "other": [1]})["baseline"] == "method"


def test_words_for_an_empty_cell_are_read_and_pointed_out(read):
    report = read(CLEAN.replace(",,", ",NA,"))
    assert report["settings"] == read(CLEAN)["settings"]
    assert noted(report, "'NA' was read as never solved (2 rows)")


def test_a_success_after_the_last_trial_is_unsolved(analyse):
    report = analyse({"retry": [1, None], "method": [1, 9]}, trials=6)
    assert (entry(report)["sr"], entry(report)["avg_trials"]) == (0.5, 4)
    assert noted(report, "after trial 6 counts as unsolved (1 row)")


def test_rows_without_a_partner_are_counted_named_and_left_out(analyse):
    report = analyse({"retry": [1, None, 2, ...], "method": [1, 2, ..., 2]}, case="wxyz")
    assert (entry(report, "retry")["sr"], entry(report)["sr"]) == (0.5, 1)
    assert noted(report, "method has no row for 1 case: y")
    assert noted(report, "retry has no row for 1 case: z")
    assert (report["complete"], versus(report)["analysed"]) == (False, 2)


def test_first_trials_that_differ_are_named_even_if_their_totals_agree(analyse):
    report = analyse({"retry": [1, 2, None], "method": [2, 1, 3]}, case="xyz")
    assert entry(report)["first_trial_differs"] == ["x", "y"]
    assert versus(report)["rr_diff"] is None
    assert noted(report, "first trial was not shared")


def test_identical_arms_are_flagged(analyse):
    report = analyse({"retry": [1, 2, None], "method": [1, 2, None], "other": [1, 3, None]})
    assert noted(report, "retry and method have identical outcomes")


@pytest.mark.parametrize("last", ["b1,mé", "b1,méthode", "b1,méthode\n\n", "b1,méthode,1"])
def test_a_last_row_that_is_cut_short_is_refused(read, last):
    with pytest.raises(ConfigError, match=r"outcomes.csv, line 7: .*cut short"):
        read(CLEAN.replace("b1,méthode,,tea\n", last))


def test_a_program_may_leave_out_the_empty_cells_that_end_its_rows(read):
    whole = "case,condition,first_success\n1,retry,\n1,mine,2\n2,retry,1\n2,mine,\n"
    assert read(whole.replace(",\n", "\n")) == read(whole.rstrip()) == read(whole)
    with pytest.raises(ConfigError, match="cut short"):
        read(whole.replace(",\n", "\n").rstrip())
