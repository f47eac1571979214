import hashlib
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.envs.webshop.catalogue import PRODUCTS, open_shop, record, write_catalogue
from vrl_core import ConfigError, cache_folder
from vrl_plugins_envs.webshop import WebShop, files

NAMES = ["items_shuffle_1000.json", "items_ins_v2_1000.json", "items_human_ins.json"]


def refusal(data, **options):
    with pytest.raises(ConfigError) as raised:
        env = WebShop(data=data, **options)
        env.check()
        env.cases()
    assert "vrl data fetch webshop" in str(raised.value)
    return str(raised.value)


def products(env):
    shop = open_shop(env.data, env.goals, env.catalogue)
    return [shop.product(number) for number in range(shop.size)]


def test_no_catalogue(tmp_path, folder):
    assert "does not exist" in refusal(tmp_path / "nowhere")
    assert "holds no WebShop catalogue" in refusal(tmp_path)
    assert "is a file, not a folder" in refusal(folder / NAMES[0])


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (None, "is missing"),
        (lambda content: b"", "is empty"),
        (lambda content: content[:99], "cut off"),
        (lambda content: content[: content.rindex(content[-1:], 0, -1) + 1], "cut off"),
        (lambda content: content.replace(b": ", b" ", 1), "not valid JSON"),
        (lambda content: content + content, "not valid JSON"),
        (lambda content: content.replace(b"a", b"\xe4"), "not valid JSON"),
        (lambda content: content[:1] + b'{"a":' * 99_999 + content[-1:], "not valid JSON"),
        (lambda content: content.decode().encode("utf-16"), "not UTF-8"),
        (lambda content: b"<!DOCTYPE html><p>Quota exceeded", "is a web page"),
        (lambda content: b"version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
    ],
)
def test_a_broken_file_is_named_with_the_cause(tmp_path, name, damage, cause):
    path = write_catalogue(tmp_path) / name
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    message = refusal(tmp_path)
    assert str(path) in message and cause in message


@pytest.mark.parametrize(("name", "other"), [(a, b) for a in NAMES for b in NAMES if a != b])
def test_one_file_under_anothers_name(tmp_path, name, other):
    (write_catalogue(tmp_path) / name).write_bytes((tmp_path / other).read_bytes())
    assert f"{name} is the wrong file" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"products": []}, "holds no products"),
        ({"products": ["a goal"]}, "at product 1, its entry has another shape"),
        ({"products": [{"asin": "B1"}]}, "('B1'), it has no 'name'"),
        ({"products": [record("B1", "Box", "12 EUR")]}, "the price '12 EUR' is not like"),
        ({"attributes": {"OTHER": {}}}, "describes no product"),
        ({"human": {}}, "has no human goal"),
        (
            {"products": [record("B0SOCKS001", "", options=dict.fromkeys("abcdefg", "x" * 20))]},
            "more than 100,000,000 goals",
        ),
    ],
)
def test_json_that_is_not_a_catalogue(tmp_path, changes, cause):
    assert cause in refusal(write_catalogue(tmp_path, **changes))


def test_synthetic_goals_need_no_human_file(tmp_path, folder):
    (write_catalogue(tmp_path) / NAMES[2]).unlink()
    without, beside = (WebShop(data=data, goals="synthetic") for data in (tmp_path, folder))
    assert len(without.cases()) == 8
    assert without.provenance() == beside.provenance()


def test_the_default_folder_is_the_download_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("VRL_CACHE", str(tmp_path))
    write_catalogue(cache_folder("webshop"))
    assert {each.name for each in WebShop.downloads["small"]} >= set(NAMES)
    assert len(WebShop().cases()) == 4


def test_half_a_full_set_is_not_silently_the_small_one(tmp_path):
    (write_catalogue(tmp_path) / "items_shuffle.json").write_text(json.dumps(PRODUCTS[:5]))
    assert re.search('items_ins_v2.json is missing.*catalogue = "small"', refusal(tmp_path))
    (tmp_path / "items_ins_v2.json").write_bytes((tmp_path / NAMES[1]).read_bytes())
    assert "has 5 products" in WebShop(data=tmp_path).notes[0]
    assert "has 28 products" in WebShop(data=tmp_path, catalogue="small").notes[0]


def test_files_saved_by_an_editor_give_the_same_shop_under_other_hashes(tmp_path, env):
    for path in write_catalogue(tmp_path).glob("*.json"):
        pretty = json.dumps(json.loads(path.read_bytes()), indent=2, ensure_ascii=False)
        path.write_text(f"\n{pretty}\n\n", encoding="utf-8-sig", newline="\r\n")
    saved = WebShop(data=tmp_path)
    assert products(saved) == products(env)
    digest = hashlib.sha256((tmp_path / NAMES[0]).read_bytes()).hexdigest()
    assert saved.provenance()["products sha256"] == digest != env.provenance()["products sha256"]


def test_records_are_read_as_the_original_reads_them(tmp_path):
    groups = {"Size": [{"value": "S"}], "Fit": None, "Hue": [], "SIZE": [{"value": " L/XL "}]}
    odd = record(
        "B1",
        "Half \ud83d emoji",
        "from $1,017.98 - $17.99 ($2/oz)",
        " Odd Things ",
        customization_options=groups,
        small_description="One bullet",
        average_rating=float("nan"),
    )
    records = [record("nan", "x"), record("B0123456789", "x"), odd, record("B1", "x"), PRODUCTS[3]]
    first, lamp = products(WebShop(data=write_catalogue(tmp_path, records, {"B1": {}})))
    assert (first.title, first.query) == ("Half ? emoji", "odd things")
    assert (first.shown_price, lamp.shown_price) == ("$1017.98 to $17.99", "$100.0")
    assert list(first.options.items()) == [("size", ["l | xl"]), ("hue", [])]
    assert (first.bullets, first.attributes) == (["One bullet"], ["DUMMY_ATTR"])


@given(
    items=st.lists(st.dictionaries(st.text(), st.text('],["\\é{}') | st.lists(st.integers()))),
    chunk=st.integers(1, 40),
    indent=st.sampled_from([None, 1]),
)
def test_streaming_does_not_depend_on_where_a_chunk_ends(tmp_path, items, chunk, indent):
    path = tmp_path / "items.json"
    path.write_text(json.dumps(items, indent=indent, ensure_ascii=False), encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "CHUNK", chunk)
        assert list(files.stream_array(path, lambda done: None)) == items
