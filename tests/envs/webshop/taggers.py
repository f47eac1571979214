"""spaCy's English model, which `make setup` installs where it can, and a stand-in for it."""

import functools
from importlib.util import find_spec

import pytest

from vrl_plugins_envs.webshop.nouns import MODEL, MODEL_VERSION

HAS_MODEL = find_spec(MODEL) is not None
needs_model = pytest.mark.skipif(not HAS_MODEL, reason="spaCy's English model is not installed")


@functools.cache
def stand_in():
    """A pipeline that takes every word for a noun."""
    import spacy

    pipeline = spacy.blank("en")
    ruler = pipeline.add_pipe("attribute_ruler", name="tagger")
    ruler.add([[{"IS_ALPHA": True}]], {"POS": "NOUN"})
    return pipeline


def write_stand_in(folder):
    """Write it as the official archive unpacks, and return the archive's top folder."""
    release = f"{MODEL}-{MODEL_VERSION}"
    (folder / release / MODEL).mkdir(parents=True, exist_ok=True)
    stand_in().to_disk(folder / release / MODEL / release)
    return folder / release
