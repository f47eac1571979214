"""Extracts a downloaded zip archive beside itself, and checks that things fit on the disk."""

import shutil
import stat
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from rich.filesize import decimal as size_text

from vrl_core.contract.errors import Halt

MAX_FILES = 1_000_000
MAX_BYTES = 100 * 10**9
MAX_DEPTH = 100


def need_space(folder: Path, size: int) -> None:
    if size > (free := shutil.disk_usage(folder).free):
        raise Halt(
            f"{folder} needs room for {size_text(size)} more, and its disk has {size_text(free)} "
            "free. Free some space, or name another folder with --to."
        )


def unpack(path: Path) -> str:
    """Extract the files that are missing or different, and say how many those were.

    A new folder appears in one piece, so that an interruption leaves no half a benchmark.
    """
    folder, staging = path.parent, path.with_name(f".{path.name}.unpacking")
    shutil.rmtree(staging, ignore_errors=True)
    try:
        with zipfile.ZipFile(path) as archive:
            files = [each for each in archive.infolist() if not each.is_dir()]
            _check(files)
            wanted = [each for each in files if not _is_there(each, folder / each.filename)]
            replaced = sum((folder / each.filename).exists() for each in wanted)
            need_space(folder, sum(each.file_size for each in wanted))
            archive.extractall(staging, wanted)
        if wanted:
            _move(staging, folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise Halt(f"cannot unpack {path}: {error}. Delete it and fetch again.") from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    if not wanted:
        return "already unpacked."
    over = f", {replaced:,} of them over different ones" if replaced else ""
    return f"unpacked {len(wanted):,} files{over}."


def _check(files: list[zipfile.ZipInfo]) -> None:
    if len(files) > MAX_FILES or sum(each.file_size for each in files) > MAX_BYTES:
        raise zipfile.BadZipFile(f"it holds over {MAX_FILES:,} files or {size_text(MAX_BYTES)}")
    for each in files:
        name = PureWindowsPath(each.filename)  # this reads either slash, and drives too
        if name.anchor or ".." in name.parts or stat.S_ISLNK(each.external_attr >> 16):
            raise zipfile.BadZipFile(f"{each.filename!r} is a link, or leads out of the folder")
        if len(name.parts) > MAX_DEPTH:
            raise zipfile.BadZipFile(f"its folders nest more than {MAX_DEPTH} deep")


def _is_there(member: zipfile.ZipInfo, file: Path) -> bool:
    if not file.is_file() or file.stat().st_size != member.file_size:
        return False
    checksum = 0
    with file.open("rb") as content:
        while block := content.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum == member.CRC


def _move(source: Path, target: Path) -> None:
    if source.is_dir() and target.is_dir():
        for child in list(source.iterdir()):
            _move(child, target / child.name)
    else:
        source.replace(target)
