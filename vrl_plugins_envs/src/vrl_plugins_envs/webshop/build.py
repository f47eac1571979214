"""One pass over the data files, which writes everything that the shop reads later."""

import math
from array import array
from collections.abc import Callable, Iterator
from pathlib import Path

import attrs
import numpy as np

from vrl_core import ConfigError
from vrl_plugins_envs.webshop.files import Files, read_object, stream_array, unusable
from vrl_plugins_envs.webshop.goals import (
    MOST_GOALS,
    Instruction,
    human_instructions,
    save_goals,
    synthetic_instructions,
)
from vrl_plugins_envs.webshop.indexer import Indexer
from vrl_plugins_envs.webshop.products import Product, text, texts
from vrl_plugins_envs.webshop.storage import save_array, write_json_list

_MALFORMED = (AttributeError, KeyError, TypeError, ValueError)


def build(files: Files, folder: Path, on_progress: Callable[[int], None]) -> None:
    """Write the index into `folder`. `on_progress` is told how many bytes have been read."""
    indexer, prices = Indexer(), array("d")
    human: list[Instruction] = []
    synthetic: list[Instruction] = []
    with write_json_list(folder / "products") as add:
        for product, its_human, its_synthetic in _catalogue(files, on_progress):
            add(attrs.astuple(product, recurse=False))
            indexer.add(product.asin, product.indexed_text)
            prices.extend([*product.prices, math.nan][:2])  # NaN stands for no upper end.
            human += its_human
            synthetic += its_synthetic
    if sum(instruction.count for instruction in synthetic) > MOST_GOALS:
        raise unusable(files.products, f"has options that make more than {MOST_GOALS:,} goals")
    save_array(folder / "prices", np.reshape(prices, (-1, 2)))
    save_goals(folder, "human", human)
    save_goals(folder, "synthetic", synthetic)
    indexer.save(folder)


def _catalogue(
    files: Files, on_progress: Callable[[int], None]
) -> Iterator[tuple[Product, list[Instruction], list[Instruction]]]:
    """Yield each product that the original keeps, with its human and synthetic instructions."""
    entries = read_object(files.attributes)
    human_entries = read_object(files.human) if files.human else {}
    seen: set[str] = set()
    described = False
    for place, record in enumerate(stream_array(files.products, on_progress), 1):
        source = files.products  # the file to blame if what is read next is malformed
        try:
            asin = text(record["asin"])
            if asin == "nan" or len(asin) > 10 or asin in seen:
                continue
            product = Product.read(record)
            source, described = files.attributes, described or asin in entries
            entry = entries.pop(asin, {})
            product.attributes.extend(texts(entry.get("attributes", ["DUMMY_ATTR"])))
            synthetic = synthetic_instructions(len(seen), product, entry)
            source = files.human or source
            human = human_instructions(len(seen), human_entries.get(asin, []))
        except _MALFORMED as error:
            raise _malformed(source, place, record, error) from None
        seen.add(asin)
        yield product, human, synthetic
    if not seen:
        raise unusable(files.products, "holds no products")
    if not described:
        raise unusable(files.attributes, f"describes no product of {files.products.name}")


def _malformed(path: Path, place: int, record: object, error: Exception) -> ConfigError:
    problem = "its entry has another shape"
    if isinstance(error, KeyError):
        problem = f"it has no {error}"
    elif isinstance(error, ValueError):
        problem = str(error)
    asin = f" ({record['asin']!r:.20})" if isinstance(record, dict) and "asin" in record else ""
    return unusable(path, f"is the wrong file or is damaged: at product {place:,}{asin}, {problem}")
