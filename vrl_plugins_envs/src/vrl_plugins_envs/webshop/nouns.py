"""The nouns of a title, by which the reward tells whether two products are of one kind."""

import functools
import re
from collections.abc import Callable, Sequence

from vrl_core import ConfigError

Nouns = Callable[[str], Sequence[str]]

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
    """The rule that needs no tagger: words of two or more letters, less the stop words."""
    words = re.findall(r"[^\W_]+", title.lower())
    return [word for word in words if len(word) > 1 and word.isalpha() and word not in STOP_WORDS]


class Tagger:
    """The original's rule: what a spaCy model tags as a noun or a proper noun."""

    def __init__(self, model: str) -> None:
        try:
            import spacy
        except ImportError as error:
            raise ConfigError(
                f"nouns: spaCy cannot be imported ({error}). Run `pip install spacy` and "
                f'`python -m spacy download {model}`, or set `nouns = "words"`.'
            ) from None
        try:
            pipeline = spacy.load(model, exclude=["ner"])
        except OSError:
            raise ConfigError(
                f"spacy_model: {model!r} is not installed. Run `python -m spacy download {model}`."
            ) from None
        if not {"tagger", "morphologizer"} & set(pipeline.pipe_names):
            raise ConfigError(f"spacy_model: {model!r} tags no nouns. Use 'en_core_web_sm'.")
        self._tag = functools.lru_cache(1024)(pipeline)
        self.version = f"spaCy {spacy.__version__}, {model} {pipeline.meta['version']}"

    def __call__(self, title: str) -> list[str]:
        return [token.text.lower() for token in self._tag(title) if token.pos_ in ("NOUN", "PROPN")]
