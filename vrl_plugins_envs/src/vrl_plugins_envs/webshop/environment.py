"""WebShop's options, its cases, and what a run records about its data."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Literal, overload

import attrs
from attrs.validators import in_, instance_of

from vrl_core import (
    NEUTRAL,
    Case,
    ConfigError,
    Download,
    Environment,
    Episode,
    Example,
    cache_folder,
)
from vrl_plugins_envs.seeds import WHOLE_NUMBER
from vrl_plugins_envs.webshop import actions, briefing, pages
from vrl_plugins_envs.webshop.episode import WebShopEpisode
from vrl_plugins_envs.webshop.files import CATALOGUES, Files, unusable
from vrl_plugins_envs.webshop.index import open_index
from vrl_plugins_envs.webshop.nouns import MODEL, TAGGER_DOWNLOAD, Tagger, plain_words
from vrl_plugins_envs.webshop.shop import Shop

FULL_SIZE = 1_181_430


@attrs.define(kw_only=True)
class WebShop(Environment):
    """Find and buy the product that an instruction describes."""

    default_steps: ClassVar[int] = 15
    action_pattern: ClassVar[str] = actions.PATTERN
    downloads: ClassVar[Mapping[str, Sequence[Download]]] = {
        "full": (*CATALOGUES["full"], TAGGER_DOWNLOAD),
        "small": (*CATALOGUES["small"], TAGGER_DOWNLOAD),
        "tagger": (TAGGER_DOWNLOAD,),
    }

    data: Path | None = attrs.field(default=None, metadata=NEUTRAL)
    """The folder with the official data files; by default, where `vrl data fetch` puts them."""
    catalogue: Literal["auto", "full", "small"] = attrs.field(
        default="auto", validator=in_(("auto", "full", "small")), metadata=NEUTRAL
    )
    """The 1.18 million products or the first 1,000; "auto" takes the full set if it is there."""
    goals: Literal["human", "synthetic"] = attrs.field(
        default="human", validator=in_(("human", "synthetic"))
    )
    """Instructions written by people, which are the benchmark, or filled in from templates."""
    observation_mode: Literal["text", "text_rich"] = attrs.field(
        default="text", validator=in_(("text", "text_rich"))
    )
    """A page as one line of parts between `[SEP]`, or as lines with its buttons marked."""
    price_seed: int = attrs.field(default=0, validator=instance_of(int))
    """Seeds the price limits in the instructions, and the prices of products that show a range."""
    nouns: Literal["spacy", "words"] = attrs.field(
        default="spacy", validator=in_(("spacy", "words"))
    )
    """How the reward finds a title's nouns: by spaCy's tagger as the original does, or by a rule
    that needs no model and misses some successes."""
    spacy_model: str = MODEL
    """The tagger for `nouns = "spacy"`. `vrl data fetch webshop` gets the default one."""
    show_attributes: bool = False
    """Add the original's Attributes button, which shows the attributes that are scored."""

    def check(self) -> None:
        self._files()
        self.noun_rule()

    @property
    def rules(self) -> str:
        return briefing.rules(self.observation_mode, self._details)

    @property
    def examples(self) -> Sequence[Example]:
        return (briefing.example(self.observation_mode, self._details),)

    def read(self, text: str) -> list[str]:
        return actions.read(text)

    def cases(self) -> Sequence[Case]:
        return _Cases(range(len(self._shop.goals)), self._case)

    def select(self, ids: Sequence[str]) -> Sequence[Case]:
        return [self._case(self._position(each)) for each in ids]

    @asynccontextmanager
    async def open(self, case: Case, trial: int) -> AsyncIterator[Episode]:
        goal = self._shop.goals[self._position(case.id)]
        nouns = self._tagger or plain_words
        yield WebShopEpisode(self._shop, goal, nouns, self.observation_mode, self._details)

    @property
    def notes(self) -> Sequence[str]:
        differences = []
        if self._shop.size != FULL_SIZE:
            differences.append(f"has {self._shop.size:,} products, not {FULL_SIZE:,}")
        elif not set(self._hashes.values()) <= {each.sha256 for each in CATALOGUES["full"]}:
            differences.append("is not the official files, by their checksums")
        if self.goals == "synthetic":
            differences.append("has synthetic goals, some of which no purchase can meet in full")
        elif not self._shop.goals.in_official_order():
            differences.append("does not have the official goal order")
        notes = []
        if differences:
            notes.append(
                "Results are not comparable with published ones: "
                f"this WebShop {', and '.join(differences)}."
            )
        if self.show_attributes:
            notes.append("WebShop's pages showed the attributes that are scored.")
        notes.append(
            f"WebShop's reward took the nouns of titles from {self.noun_rule()}. The original uses "
            "spaCy 3.3; the score of buying another product than the target can depend on this."
        )
        return notes

    def provenance(self) -> Mapping[str, str]:
        return {**self._hashes, "nouns": self.noun_rule()}

    def noun_rule(self) -> str:
        return self._tagger.version if self._tagger else "a word rule with no tagger"

    @property
    def _hashes(self) -> dict[str, str]:
        roles = ["products", "attributes"]
        if self.goals == "human":
            roles.append("human")
        return {f"{role} sha256": self._shop.hashes[role] for role in roles}

    @property
    def _details(self) -> Sequence[str]:
        return pages.DETAILS if self.show_attributes else pages.DETAILS[:-1]

    @cached_property
    def _tagger(self) -> Tagger | None:
        if self.nouns == "words":
            return None
        return Tagger(self.spacy_model, [self._folder, cache_folder("webshop")])

    @property
    def _folder(self) -> Path:
        return Path(self.data) if self.data else cache_folder("webshop")

    @cached_property
    def _shop(self) -> Shop:
        files = self._files()
        shop = Shop(open_index(files), self.goals, self.price_seed)
        if not len(shop.goals):
            source = files.human if files.human and self.goals == "human" else files.attributes
            raise unusable(
                source, f"has no {self.goals} goal for a product of {files.products.name}"
            )
        return shop

    def _files(self) -> Files:
        return Files.find(self._folder, self.catalogue, need_human=self.goals == "human")

    def _case(self, position: int) -> Case:
        return Case(str(position), task=f"{self.goals}/{position}", seed=self.price_seed)

    def _position(self, case_id: str) -> int:
        count = len(self._shop.goals)
        known = f'Choose `cases` within "0-{count - 1}"'
        if not WHOLE_NUMBER.fullmatch(case_id):
            raise ConfigError(f"there is no case {case_id!r}: an id is a goal's position. {known}.")
        if int(case_id) < count:
            return int(case_id)
        if self.goals == "human":
            known += ', or set `goals = "synthetic"`'
        if self._shop.size < FULL_SIZE:
            known += ", or get the full catalogue with `vrl data fetch webshop`"
        raise ConfigError(
            f"goal {case_id} is out of range: this catalogue of {self._shop.size:,} products has "
            f"{count:,} {self.goals} goals. {known}."
        )


@attrs.frozen
class _Cases(Sequence[Case]):
    """A sequence that makes each case on demand, since there are millions of synthetic goals."""

    positions: range
    make: Callable[[int], Case] = attrs.field(eq=False)

    def __len__(self) -> int:
        return len(self.positions)

    @overload
    def __getitem__(self, index: int) -> Case: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Case]: ...
    def __getitem__(self, index: int | slice) -> Case | Sequence[Case]:
        if isinstance(index, slice):
            return _Cases(self.positions[index], self.make)
        return self.make(self.positions[index])
