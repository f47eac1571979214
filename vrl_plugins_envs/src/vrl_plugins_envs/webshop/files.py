"""The official data files: where they come from, where they are, and how they are read."""

import codecs
import hashlib
import io
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, Self

import attrs

from vrl_core import ConfigError, Download

CHUNK = 2**22
LARGEST_PRODUCT = 2**24
"""In characters of JSON. A real one has about 5,000."""
_MIRRORS = (
    "YWZBrandon/webshop-data/resolve/ce990fff5aee388db2706f07820c578ab68e0453",
    "HongbangYuan/webshop/resolve/0129d4a81dbdb827e76afd20a1e2c38b61098613",
)
_PUNCTUATION = re.compile(r"[ \t\r\n]*([\[,\]]?)[ \t\r\n]*")


def _official(name: str, drive_id: str, size: int, sha256: str) -> Download:
    mirrors = (f"https://huggingface.co/datasets/{mirror}/{name}" for mirror in _MIRRORS)
    return Download(name, (*mirrors, f"https://drive.google.com/uc?id={drive_id}"), sha256, size)


_HUMAN = _official(
    "items_human_ins.json",
    "14Kb5SPBk_jfdLZ_CDBNitW98QLDlKR5O",
    5_137_548,
    "cf78667548a71786e1d9049c24b802e48e1084ad4bb021cae56ce1f6d96954a3",
)
CATALOGUES = {
    "full": (
        _official(
            "items_shuffle.json",
            "1A2whVgOO0euk5O13n2iYDM0bQRkkRduB",
            5_479_720_229,
            "2ef591d65df3af89e972ab72468eb82cbf124d876552d9f3678667edd620a6c8",
        ),
        _official(
            "items_ins_v2.json",
            "1s2j6NgHljiZzQNL3veZaAiyW_qDEgBNi",
            186_295_270,
            "1d36af476bdb8f82a5da62bd8acdabe54cd8de2fa84010d37da5c4890feb447e",
        ),
        _HUMAN,
    ),
    "small": (
        _official(
            "items_shuffle_1000.json",
            "1EgHdxQ_YxqIQlvvq5iKlCrkEKR6-j0Ib",
            4_467_013,
            "30a4765c3a327af72d9a9a95a6b2486d516f0fa1d3ecd83681901ce82a21b269",
        ),
        _official(
            "items_ins_v2_1000.json",
            "1IduG0xl544V_A_jv3tHXC0kyFi7PnyBu",
            147_099,
            "f88a36314a397b53b3d9c3fa5878e5f7b26d35019a51ec83fbedeca61a948f6f",
        ),
        _HUMAN,
    ),
}


@attrs.frozen
class Files:
    """The files of one catalogue. `human` is needed only for human goals."""

    products: Path
    attributes: Path
    human: Path | None

    @classmethod
    def find(
        cls, folder: Path, catalogue: Literal["auto", "full", "small"], *, need_human: bool
    ) -> Self:
        """Find a catalogue in `folder`, and refuse a file that is missing or plainly broken."""
        paths = {name: [folder / each.name for each in CATALOGUES[name]] for name in CATALOGUES}
        present = [name for name in paths if any(path.exists() for path in paths[name][:2])]
        if catalogue == "auto" and not present:
            raise ConfigError(
                f"data: {folder} {_lack(folder)}. Run `vrl data fetch webshop` (add `--set small` "
                "for 1,000 products) and leave `data` out, or set it to the folder that holds "
                "items_shuffle.json or items_shuffle_1000.json."
            )
        chosen = present[0] if catalogue == "auto" else catalogue
        products, attributes, human = paths[chosen]
        files = cls(products, attributes, human if need_human or human.exists() else None)
        for path in files.paths.values():
            if not path.exists():
                others = [f', or set `catalogue = "{name}"`' for name in present if name != chosen]
                raise ConfigError(
                    f"data: {path} is missing. {fetch_advice(path)}{''.join(others)}."
                )
            _check_ends(path, b"[]" if path == products else b"{}")
        return files

    @property
    def paths(self) -> dict[str, Path]:
        return {role: path for role, path in attrs.asdict(self).items() if path}


def _lack(folder: Path) -> str:
    """Return the rest of a sentence on why a folder gives no catalogue."""
    if folder.is_dir():
        return "holds no WebShop catalogue"
    return "is a file, not a folder" if folder.exists() else "does not exist"


def unusable(path: Path, problem: str) -> ConfigError:
    return ConfigError(f"data: {path} {problem}. {fetch_advice(path)}.")


def fetch_advice(path: Path) -> str:
    small = any(path.name == each.name for each in CATALOGUES["small"])
    option = " --set small" if small else ""
    return f'Get the official file with `vrl data fetch webshop{option} --to "{path.parent}"`'


def _check_ends(path: Path, brackets: bytes) -> None:
    """Refuse a file that does not start and end with these two brackets, without reading it all."""
    try:
        with path.open("rb") as file:
            head = file.read(4096).removeprefix(codecs.BOM_UTF8).lstrip()
            file.seek(max(0, path.stat().st_size - 4096))
            tail = file.read().rstrip()
    except OSError as error:
        raise unusable(path, f"cannot be read ({error.strerror})") from None
    if not head:
        raise unusable(path, "is empty")
    if head.startswith(b"<"):
        raise unusable(path, "is a web page, such as a failed download leaves, not JSON")
    if head.startswith(b"version https://git-lfs"):
        raise unusable(path, "is a Git LFS pointer, not the data")
    if b"\0" in head:
        raise unusable(path, "is not UTF-8 text")
    if head[0] != brackets[0]:
        kind = "array" if brackets == b"[]" else "object"
        raise unusable(path, f"is the wrong file: it does not hold a JSON {kind}")
    if not tail.endswith(brackets[1:]):
        raise unusable(path, f"is cut off after {path.stat().st_size:,} bytes")


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_object(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, RecursionError) as error:
        raise unusable(path, f"is cut off or is not valid JSON ({error})") from None


def stream_array(path: Path, on_progress: Callable[[int], None]) -> Iterator[Any]:
    """Yield the items of a JSON array that is too large to load.

    `on_progress` is told how many bytes have been read. This uses the original's parser, `json`,
    because streaming parsers refuse the `NaN` and the lone surrogates that the data holds.
    """
    decode = json.JSONDecoder().raw_decode
    text, position, count = "", 0, 0
    with path.open("rb") as raw, io.TextIOWrapper(raw, "utf-8-sig", newline="") as file:
        try:
            while more := file.read(CHUNK):
                text, position = text[position:] + more, 0
                problem = "the array does not end"
                on_progress(raw.tell())
                while (start := _next_item(text, position, is_first=count == 0)) is not None:
                    try:
                        item, position = decode(text, start)
                    except json.JSONDecodeError as error:  # The next chunk may complete the item.
                        problem = error.msg.removesuffix(" at").removesuffix(" starting")
                        break
                    count += 1
                    yield item
                if len(text) - position > LARGEST_PRODUCT:
                    problem += f"; a product may have up to {LARGEST_PRODUCT:,} characters"
                    break
        except (ValueError, RecursionError) as error:
            raise unusable(path, f"is not valid JSON after {count:,} products ({error})") from None
    if "".join(text[position:].split()) != ("]" if count else "[]"):
        raise unusable(
            path, f"is cut off or is not valid JSON after {count:,} products ({problem})"
        )


def _next_item(text: str, position: int, *, is_first: bool) -> int | None:
    """Return where the next item starts, or None if no bracket or comma announces one."""
    mark = _PUNCTUATION.match(text, position)
    if mark and mark[1] == ("[" if is_first else ","):
        return mark.end()
    return None
