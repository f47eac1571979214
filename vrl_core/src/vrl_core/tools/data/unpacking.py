"""Extracts a downloaded archive beside itself."""

import shutil
import tarfile
import zipfile
import zlib
from pathlib import Path

import gdown

from vrl_core.contract.errors import Halt

DAMAGED_ARCHIVE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    EOFError,
    RuntimeError,
    ValueError,
)


def unpack(archive: Path) -> int:
    """Extract the archive over what is there, and return the number of its files.

    A new folder appears in one piece, so that an interruption leaves no half a benchmark.
    """
    staging = archive.with_name(f".{archive.name}.unpacking")
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir()
    try:
        if zipfile.is_zipfile(archive):
            shutil.unpack_archive(archive, staging, "zip")
        else:
            gdown.extractall(str(archive), str(staging))
        count = sum(path.is_file() for path in staging.rglob("*"))
        _move(staging, archive.parent)
    except DAMAGED_ARCHIVE as error:
        raise Halt(f"cannot unpack {archive}: {error}. Delete it and fetch again.") from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return count


def _move(source: Path, target: Path) -> None:
    """Move a file or a folder over `target`. Two folders are merged."""
    if source.is_dir() and target.is_dir():
        for child in list(source.iterdir()):
            _move(child, target / child.name)
    else:
        source.replace(target)
