"""The nouns of a title, by which the reward tells whether two products are of one kind."""

import functools
import importlib.metadata
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from vrl_core import ConfigError, Download

if TYPE_CHECKING:
    from spacy.language import Language

Nouns = Callable[[str], Sequence[str]]

MODEL = "en_core_web_sm"
MODEL_VERSION = "3.8.0"
_RELEASE = f"{MODEL}-{MODEL_VERSION}"
TAGGER_DOWNLOAD = Download(
    f"{_RELEASE}.tar.gz",
    (f"https://github.com/explosion/spacy-models/releases/download/{_RELEASE}/{_RELEASE}.tar.gz",),
    sha256="14a2f31bc476af87019819ea8c9948fabdfd473a442edd6b1cba62bf0c2c0f55",
    unpack=True,
)
_WITHOUT_SPACY = 'Or set `nouns = "words"`, which needs no model but misses some successes.'

# The plain words among spaCy's English stop words (MIT licence, copyright ExplosionAI GmbH).
STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """
        about above across after afterwards again against all almost alone along already also
        although always am among amongst amount an and another any anyhow anyone anything anyway
        anywhere are around as at back be became because become becomes becoming been before
        beforehand behind being below beside besides between beyond both bottom but by ca call can
        cannot could did do does doing done down due during each eight either eleven else elsewhere
        empty enough even ever every everyone everything everywhere except few fifteen fifty first
        five for former formerly forty four from front full further get give go had has have he
        hence her here hereafter hereby herein hereupon hers herself him himself his how however
        hundred if in indeed into is it its itself just keep last latter latterly least less made
        make many may me meanwhile might mine more moreover most mostly move much must my myself
        name namely neither never nevertheless next nine no nobody none noone nor not nothing now
        nowhere of off often on once one only onto or other others otherwise our ours ourselves out
        over own part per perhaps please put quite rather re really regarding same say see seem
        seemed seeming seems serious several she should show side since six sixty so some somehow
        someone something sometime sometimes somewhere still such take ten than that the their them
        themselves then thence there thereafter thereby therefore therein thereupon these they third
        this those though three through throughout thru thus to together too top toward towards
        twelve twenty two under unless until up upon us used using various very via was we well were
        what whatever when whence whenever where whereafter whereas whereby wherein whereupon
        wherever whether which while whither who whoever whole whom whose why will with within
        without would yet you your yours yourself yourselves
        """,
    )
)


def plain_words(title: str) -> list[str]:
    """Return a title's words of two or more letters, without stop words. This needs no tagger."""
    words = re.findall(r"[^\W_]+", title.lower())
    return [word for word in words if len(word) > 1 and word.isalpha() and word not in STOP_WORDS]


class Tagger:
    """Finds a title's nouns as the original does: they are what spaCy tags as NOUN or PROPN."""

    def __init__(self, model: str, folders: Sequence[Path] = ()) -> None:
        """Use the installed `model`, or the copy that `vrl data fetch` put in one of `folders`."""
        pipeline = _load(_locate(model, folders))
        self._tag = functools.lru_cache(1024)(pipeline)
        spacy_version = importlib.metadata.version("spacy")
        self.version = f"spaCy {spacy_version}, {model} {pipeline.meta['version']}"

    def __call__(self, title: str) -> list[str]:
        return [token.text.lower() for token in self._tag(title) if token.pos_ in ("NOUN", "PROPN")]


def _locate(model: str, folders: Sequence[Path]) -> str:
    """Return the name or the path by which spaCy loads the model."""
    if model != MODEL or any(importlib.metadata.distributions(name=MODEL)):
        return model
    for folder in folders:
        if config := next(folder.glob(f"{_RELEASE}/**/config.cfg"), None):
            return str(config.parent)
    raise ConfigError(
        "nouns: WebShop's reward needs spaCy's English model (13 MB). "
        "Run `vrl data fetch webshop --set tagger`, and leave your config as it is. "
        + _WITHOUT_SPACY
    )


@functools.cache
def _load(model: str) -> "Language":
    try:
        import spacy
    except ImportError as error:
        raise ConfigError(
            f"nouns: spaCy cannot be imported ({error}). Run `pip install spacy`. {_WITHOUT_SPACY}"
        ) from None
    try:
        pipeline = spacy.load(model, exclude=["ner", "lemmatizer"])
    except (OSError, ValueError) as error:
        cure = f"python -m spacy download {model}"
        if _RELEASE in model:
            cure = f'vrl data fetch webshop --set tagger --to "{model.partition(_RELEASE)[0]}"'
        cause = str(error).strip().partition("\n")[0]
        raise ConfigError(
            f"spacy_model: {model!r} cannot be loaded ({cause}). Run `{cure}`."
        ) from None
    if not {"tagger", "morphologizer"} & set(pipeline.pipe_names):
        raise ConfigError(f"spacy_model: {model!r} tags no nouns. Use {MODEL!r}.")
    return pipeline
