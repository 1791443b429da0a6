"""This module unpacks a zip of a labelled set into a temporary folder."""

import atexit
import contextlib
import os
import shutil
import tempfile
import zipfile
import zlib

from edge.input.files import is_hidden
from engines.errors import RailedgeError, brief

MAX_UNPACKED_BYTES, MAX_FILES = 20_000_000_000, 1_000_000
OTHER_ARCHIVES = (".7z", ".rar", ".tar", ".gz", ".tgz", ".xz", ".bz2")
_ENCRYPTED, _UTF8_NAMES = 0x1, 0x800
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)


def unpacked(path: str) -> str:
    """Return a folder that holds the zip's files until the process ends. It has the zip's name, for messages."""
    work = tempfile.mkdtemp(prefix="railedge-")
    atexit.register(shutil.rmtree, work, ignore_errors=True)
    folder = os.path.join(work, os.path.basename(path))
    os.mkdir(folder)
    try:
        with zipfile.ZipFile(path) as archive:
            _check(archive, path, shutil.disk_usage(work).free)
            for entry in archive.infolist():
                entry.filename = _name(entry)
                if not any(map(is_hidden, entry.filename.replace("./", "").split("/"))):
                    archive.extract(entry, folder)  # it keeps every name inside the folder, and makes no link
    except _DAMAGE as error:
        raise RailedgeError(f"Cannot unpack {path} ({brief(error)}). Download it again, or unpack it.") from error
    return folder


def _check(archive: zipfile.ZipFile, path: str, free: int) -> None:
    entries = archive.infolist()
    size = sum(entry.file_size for entry in entries)
    if any(entry.flag_bits & _ENCRYPTED for entry in entries):
        raise RailedgeError(f"{path} needs a password. Unpack it, and give the folder.")
    if size > MAX_UNPACKED_BYTES or len(entries) > MAX_FILES:
        limits = f"{MAX_UNPACKED_BYTES / 1e9:g} GB and {MAX_FILES:,} files"
        raise RailedgeError(f"{path} is past the limits for a zip, of {limits}. Unpack it, and give the folder.")
    if size > free:
        raise RailedgeError(f"{path} needs {size / 1e9:.1f} GB in the temporary folder. Free that, or set TMPDIR.")


def _name(entry: zipfile.ZipInfo) -> str:
    """Return an entry's true name. macOS writes UTF-8 without saying so, and PowerShell writes backslashes."""
    name = entry.filename
    if not entry.flag_bits & _UTF8_NAMES:
        with contextlib.suppress(UnicodeError):
            name = name.encode("cp437").decode("utf-8")
    return name.replace("\\", "/")
