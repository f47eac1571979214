import subprocess
import sys
import time

import pytest

from tests.envs.webshop.catalogue import (
    HUMAN,
    PIANO,
    PRODUCTS,
    SOLUTIONS,
    play,
    record,
    write_catalogue,
)
from vrl_core import ConfigError
from vrl_plugins_envs.webshop import WebShop

COUNT = """
import sys
from vrl_plugins_envs.webshop import WebShop
print(len(WebShop(data=sys.argv[1]).cases()))
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("VRL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    filler = [record(f"X{n}", f"Thing number{n} of many") for n in range(20_000)]
    return write_catalogue(tmp_path_factory.mktemp("large"), PRODUCTS + filler)


def start(data):
    command = [sys.executable, "-c", COUNT, data]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_it_is_built_once_and_outside_the_data_folder(folder, capsys):
    before = sorted(folder.iterdir())
    WebShop(data=folder).cases()
    assert capsys.readouterr().err.startswith("Indexing items_shuffle_1000.json")
    WebShop(data=folder, goals="synthetic", price_seed=1).cases()
    assert capsys.readouterr() == ("", "")
    assert sorted(folder.iterdir()) == before


def test_changed_data_replaces_its_index(tmp_path, cache):
    assert len(WebShop(data=write_catalogue(tmp_path / "data")).cases()) == 4
    write_catalogue(tmp_path / "data", human={"B0LAMP0001": HUMAN["B0LAMP0001"]})
    assert len(WebShop(data=tmp_path / "data").cases()) == 1
    assert len(list(cache.rglob("manifest.json"))) == 1


@pytest.mark.parametrize("name", ["manifest.json", "documents.npy", "products.jsonl"])
async def test_a_cut_off_index_is_built_again(folder, cache, name):
    start(folder).communicate()
    next(cache.rglob(name)).write_bytes(b"{")
    results = await play(WebShop(data=folder), PIANO, *SOLUTIONS[PIANO])
    assert results[-1].success


def test_a_killed_build_leaves_nothing_that_is_trusted(large, cache):
    with start(large) as builder:
        while not any(path.stat().st_size for path in cache.rglob("products.jsonl")):
            assert builder.poll() is None
            time.sleep(0.005)
        builder.kill()
    assert not list(cache.rglob("manifest.json"))
    assert "has 20,028 products" in WebShop(data=large).notes[0]


def test_of_several_processes_one_builds(large):
    outputs = [process.communicate() for process in [start(large) for _ in range(3)]]
    assert [out for out, _ in outputs] == ["4\n"] * 3
    assert sum("Indexing" in err for _, err in outputs) == 1


def test_a_cache_that_cannot_be_written_names_the_cure(folder, cache):
    cache.write_text("a file is in the way")
    with pytest.raises(ConfigError, match="set VRL_CACHE"):
        WebShop(data=folder).cases()


def test_the_plugin_loads_without_its_libraries():
    script = "import sys, vrl_plugins_envs.webshop as w; w.WebShop().rules; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"rapidfuzz", "rich", "filelock", "spacy"} & set(loaded)
