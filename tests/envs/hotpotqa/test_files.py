import json
import subprocess
import sys

import pyarrow
import pyarrow.parquet
import pytest

from tests.envs.hotpotqa.questions import ANSWERS, play, records, write_questions
from vrl_core import ConfigError
from vrl_plugins_envs.hotpotqa import HotPotQA


def hub_rows():
    return [
        {
            "id": row["_id"],
            "question": row["question"],
            "answer": row["answer"],
            "context": {
                "title": [title for title, _ in row["context"]],
                "sentences": [sentences for _, sentences in row["context"]],
            },
        }
        for row in records()
    ]


def flashrag_rows(**metadata):
    return [
        {
            "id": row["id"],
            "question": row["question"],
            "golden_answers": [row["answer"], "another wording"],
            "metadata": {"type": "bridge", "context": row["context"]} | metadata,
        }
        for row in hub_rows()
    ]


def parquet(rows):
    sink = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), sink)
    return sink.getvalue().to_pybytes()


def lines(rows, end="\n"):
    return end.join(json.dumps(row, ensure_ascii=False) for row in rows) + end


def changed(**fields):
    return json.dumps([records()[0], records()[1] | fields]).encode()


FORMS = {
    "parquet": parquet(hub_rows()),
    "hub lines": lines(hub_rows()).encode(),
    "FlashRAG": lines(flashrag_rows()).encode(),
    "FlashRAG as parquet": parquet(flashrag_rows()),
    "hub array": json.dumps(hub_rows(), indent=2).encode(),
    "official lines from Windows": lines(records(), "\r\n\r\n").encode("utf-8-sig"),
    "redirected by PowerShell": lines(hub_rows()).encode("utf-16"),
}
FAULTS = {
    "is empty": b" \n",
    "line 1, column .* cut off": json.dumps(records()).encode()[:500],
    "line 4, column 1": (lines(records()) + "<html>").encode(),
    "parquet file is cut off": parquet(hub_rows())[:-20],
    "not UTF-8": lines(records()).encode("cp1252"),
    "nests too deeply": b"[" * 200_000,
    "record 1 is not an object": b"[1]",
    "no column question": parquet([{"id": "a"}]),
    "record 2 has no text under 'answer'. The test split": changed(answer=None),
    "record 2 has no text under 'id'": changed(_id=""),
    "record 1 has no text under 'golden_answers'": b'{"question": "?", "golden_answers": []}',
    "record 2 repeats the id 'q-bridge'": changed(_id="q-bridge"),
    r"record 2 \(q-cafe\) has no paragraphs": changed(
        context=[["Title", "not a list"]], supporting_facts=None
    ),
}


@pytest.mark.parametrize("form", FORMS)
async def test_every_format_plays_the_same(tmp_path, form):
    (tmp_path / "any-name").write_bytes(FORMS[form])
    clean, other = HotPotQA(data=write_questions(tmp_path)), HotPotQA(data=tmp_path / "any-name")
    assert [case.id for case in other.cases()] == list(ANSWERS)
    actions = ["Search[Café Séverin]", "Search[Ost & Pell]", "Lookup[based]", "Finish[Durnwick]"]
    assert await play(other, "q-bridge", *actions) == await play(clean, "q-bridge", *actions)


@pytest.mark.parametrize("message", FAULTS)
def test_a_bad_file_is_named_with_its_fault(tmp_path, message):
    (tmp_path / "bad.json").write_bytes(FAULTS[message])
    with pytest.raises(ConfigError, match=f"data: .*bad.json.*{message}"):
        HotPotQA(data=tmp_path / "bad.json").check()


def test_the_default_is_the_download(tmp_path, monkeypatch):
    monkeypatch.setenv("VRL_CACHE", str(tmp_path))
    with pytest.raises(ConfigError, match="vrl data fetch hotpotqa"):
        HotPotQA().check()
    (tmp_path / "hotpotqa").mkdir()
    (tmp_path / "hotpotqa" / HotPotQA.downloads["dev"][0].name).write_bytes(FORMS["parquet"])
    assert HotPotQA().cases() == HotPotQA(data=tmp_path / "hotpotqa").cases() != []


def test_wikipedia_needs_no_paragraphs(tmp_path):
    path = write_questions(tmp_path, [{"id": 7, "question": "When?", "answer": 1871}])
    assert [case.id for case in HotPotQA(data=path, corpus="wikipedia").cases()] == ["7"]


async def test_any_golden_answer_is_right(tmp_path):
    hotpot = HotPotQA(data=write_questions(tmp_path, flashrag_rows()))
    [right] = await play(hotpot, "q-bridge", "Finish[Another wording]")
    [half] = await play(hotpot, "q-bridge", "Finish[another town]")
    assert (right.success, right.scores["f1"]) == (True, 1)
    assert (half.success, half.scores["f1"]) == (False, 0.5)


def test_reacts_list_goes_by_position_and_needs_wikipedia(tmp_path):
    rows = [{key: row[key] for key in ("question", "answer", "type")} for row in records()]
    path = write_questions(tmp_path, rows)
    assert [case.id for case in HotPotQA(data=path, corpus="wikipedia").cases()] == ["0", "1", "2"]
    with pytest.raises(ConfigError, match=r'no paragraphs.*set corpus = "wikipedia"'):
        HotPotQA(data=path).check()


ELSEWHERE = {"title": ["Kelmar Bridge", "Durnwick"], "sent_id": [0, 0]}
FULLWIKI = {
    "official": changed(supporting_facts=[["Kelmar Bridge", 0], ["Durnwick", 0]]),
    "nothing retrieved": changed(context=[]),
    "hub": parquet([row | {"supporting_facts": ELSEWHERE} for row in hub_rows()]),
    "FlashRAG": lines(flashrag_rows(supporting_facts=ELSEWHERE)).encode(),
}


@pytest.mark.parametrize("form", FULLWIKI)
def test_paragraphs_that_cannot_answer_are_refused_whatever_the_files_name(tmp_path, form):
    (tmp_path / "dev").write_bytes(FULLWIKI[form])
    with pytest.raises(ConfigError, match=r"lack a page .*fullwiki.*distractor file"):
        HotPotQA(data=tmp_path / "dev").check()
    assert HotPotQA(data=tmp_path / "dev", corpus="wikipedia").cases()


def test_real_distractor_files_are_not_taken_for_fullwiki(reference_data):
    files = (reference_data / "hotpotqa").glob("*.json")
    assert sum(len(HotPotQA(data=file).cases()) for file in files) == 496


def test_provenance_follows_the_content(tmp_path):
    before = HotPotQA(data=write_questions(tmp_path)).provenance()
    assert HotPotQA(data=write_questions(tmp_path).rename(tmp_path / "b")).provenance() == before
    assert HotPotQA(data=write_questions(tmp_path, records()[1:])).provenance() != before


def test_only_parquet_needs_pyarrow(tmp_path):
    (tmp_path / "q.parquet").write_bytes(FORMS["parquet"])
    script = """if True:
        import pathlib, sys
        sys.modules["pyarrow"] = None
        from vrl_plugins_envs.hotpotqa import HotPotQA
        for name in sys.argv[1:]:
            print(len(HotPotQA(data=pathlib.Path(name)).cases()))
    """
    command = [sys.executable, "-c", script, write_questions(tmp_path), tmp_path / "q.parquet"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == "3\n"
    assert "Install pyarrow" in done.stderr
