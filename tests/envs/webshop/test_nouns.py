"""The default noun rule is spaCy's, and its model comes with the data."""

import importlib.metadata
import shutil

import attrs
import pytest

from tests.envs.webshop.catalogue import KETTLE, SOLUTIONS, play, write_catalogue
from tests.envs.webshop.taggers import needs_model, write_stand_in
from vrl_core import ConfigError
from vrl_core.tools.data.unpacking import unpack
from vrl_plugins_envs.webshop import WebShop
from vrl_plugins_envs.webshop.nouns import MODEL, TAGGER_DOWNLOAD, plain_words


@pytest.fixture
def own_folder(tmp_path, monkeypatch):
    """A folder with only the data, on a machine with an empty cache and no model installed."""
    folder = write_catalogue(tmp_path / "data")
    for model in folder.glob(f"{MODEL}*"):
        shutil.rmtree(model)
    monkeypatch.setenv("VRL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(importlib.metadata, "distributions", lambda **_: iter(()))
    return folder


def test_the_word_rule_drops_numbers_letters_and_stop_words():
    assert plain_words("The Men's 2-Pack of 12oz Café_Mugs") == ["men", "pack", "café", "mugs"]


@needs_model
async def test_spacy_scores_a_purchase_by_default_and_is_recorded(env):
    assert (await play(env, KETTLE, *SOLUTIONS[KETTLE]))[-1].success
    assert "en_core_web_sm 3." in env.provenance()["nouns"]
    assert env.provenance()["nouns"] in env.notes[-1]


def test_every_set_brings_the_model():
    assert all(TAGGER_DOWNLOAD in files for files in WebShop.downloads.values())


@pytest.mark.parametrize("fetched_to", ["cache/webshop", "data"])
async def test_a_folder_without_the_model_is_cured_by_one_fetch(own_folder, tmp_path, fetched_to):
    with pytest.raises(ConfigError, match="`vrl data fetch webshop --set tagger`"):
        WebShop(data=own_folder).check()
    top = write_stand_in(tmp_path / "source")
    name = str(tmp_path / fetched_to / top.name)
    shutil.make_archive(name, "gztar", top.parent, top.name)
    unpack(tmp_path / fetched_to / TAGGER_DOWNLOAD.name)
    assert (await play(WebShop(data=own_folder), KETTLE, *SOLUTIONS[KETTLE]))[-1].success


async def test_the_word_rule_needs_no_model(own_folder):
    env = WebShop(data=own_folder, nouns="words")
    assert (await play(env, KETTLE, *SOLUTIONS[KETTLE]))[-1].success


def test_a_damaged_model_is_to_be_fetched_again_into_its_folder(own_folder):
    next(write_stand_in(own_folder).rglob("meta.json")).unlink()
    with pytest.raises(ConfigError, match=f'--set tagger --to "{own_folder}'):
        WebShop(data=own_folder).check()


def test_another_model_that_is_missing_is_refused_with_the_cure(env):
    with pytest.raises(ConfigError, match="python -m spacy download no_such_model"):
        attrs.evolve(env, spacy_model="no_such_model").check()
