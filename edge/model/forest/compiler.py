"""This module compiles a forest's C into a shared library, once for each machine."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import List, Optional

from edge.model.forest import c_source
from edge.model.forest.tables import ForestTables
from engines.cache import CacheEntry

C_FLAGS = ["-std=c99", "-O3", "-shared", "-fPIC"]
_LIBRARY_SUFFIX = ".dll" if os.name == "nt" else ".so"


def find_compiler() -> Optional[List[str]]:
    if os.environ.get("CC"):
        return shlex.split(os.environ["CC"], posix=os.name != "nt")
    return next(([path] for path in map(shutil.which, ("cc", "gcc", "clang")) if path), None)


def compile_library(tables: ForestTables, compiler: List[str]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(folder, "forest.c"), Path(folder, "forest" + _LIBRARY_SUFFIX)
        source.write_text(c_source.generate(tables), encoding="ascii")
        command = [*compiler, *C_FLAGS, "-o", str(library), str(source)]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
        if done.returncode:
            raise OSError(f"{compiler[0]} failed: {done.stdout}")
        return library.read_bytes()


def cached_library(tables: ForestTables) -> Optional[Path]:
    """Return the library's path, or None if the cache cannot be written. Raise OSError if it cannot be compiled."""
    entry = CacheEntry(
        "forest",
        _LIBRARY_SUFFIX,
        f"{sys.platform} {platform.machine()} {tables.features} {tables.classes} {C_FLAGS}",
        Path(c_source.__file__).read_bytes(),
        *(array.tobytes() for array in tables.arrays().values()),
    )
    if entry.read() is None:
        compiler = find_compiler()
        if compiler is None:
            raise OSError("no C compiler found; install gcc or clang")
        if not entry.write(compile_library(tables, compiler)):
            return None
    return entry.path
