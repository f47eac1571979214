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
    Request,
    human_requests,
    save_goals,
    synthetic_requests,
)
from vrl_plugins_envs.webshop.indexer import Indexer
from vrl_plugins_envs.webshop.products import Product, text, texts
from vrl_plugins_envs.webshop.storage import save_array, shelve

_MALFORMED = (AttributeError, KeyError, TypeError, ValueError)


def build(files: Files, folder: Path, reached: Callable[[int], None]) -> None:
    """`reached` is told how many bytes of the product file are done."""
    indexer, prices = Indexer(), array("d")
    human: list[Request] = []
    synthetic: list[Request] = []
    with shelve(folder / "products") as add:
        for product, its_human, its_synthetic in _catalogue(files, reached):
            add(attrs.astuple(product, recurse=False))
            indexer.add(product.asin, product.indexed_text)
            prices.extend([*product.prices, math.nan][:2])
            human += its_human
            synthetic += its_synthetic
    if sum(request.count for request in synthetic) > MOST_GOALS:
        raise unusable(files.products, f"has options that make more than {MOST_GOALS:,} goals")
    save_array(folder / "prices", np.reshape(prices, (-1, 2)))
    save_goals(folder, "human", human)
    save_goals(folder, "synthetic", synthetic)
    indexer.save(folder)


def _catalogue(
    files: Files, reached: Callable[[int], None]
) -> Iterator[tuple[Product, list[Request], list[Request]]]:
    """Each product that the original keeps, with its human and its synthetic instructions."""
    entries = read_object(files.attributes)
    human_entries = read_object(files.human) if files.human else {}
    seen: set[str] = set()
    described = False
    for place, record in enumerate(stream_array(files.products, reached), 1):
        source = files.products  # the file to blame if what is read next is malformed
        try:
            asin = text(record["asin"])
            if asin == "nan" or len(asin) > 10 or asin in seen:
                continue
            product = Product.read(record)
            source, described = files.attributes, described or asin in entries
            entry = entries.pop(asin, {})
            product.attributes.extend(texts(entry.get("attributes", ["DUMMY_ATTR"])))
            synthetic = synthetic_requests(len(seen), product, entry)
            source = files.human or source
            human = human_requests(len(seen), human_entries.get(asin, []))
        except _MALFORMED as error:
            raise _wrong(source, place, record, error) from None
        seen.add(asin)
        yield product, human, synthetic
    if not seen:
        raise unusable(files.products, "holds no products")
    if not described:
        raise unusable(files.attributes, f"describes no product of {files.products.name}")


def _wrong(path: Path, place: int, record: object, error: Exception) -> ConfigError:
    problem = "its entry has another shape"
    if isinstance(error, KeyError):
        problem = f"it has no {error}"
    elif isinstance(error, ValueError):
        problem = str(error)
    asin = f" ({record['asin']!r:.20})" if isinstance(record, dict) and "asin" in record else ""
    return unusable(path, f"is the wrong file or is damaged: at product {place:,}{asin}, {problem}")
