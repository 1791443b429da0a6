"""This module names a survey's files for those whom an export is sent to, without the folders of this machine."""

import re
from typing import Dict, Iterable, List

_ABSOLUTE = re.compile(r"(camera )?(?!/dev/)(?:/|[A-Za-z]:[\\/]|\\\\)(.*)", re.DOTALL)


def short_names(sources: Iterable[str]) -> Dict[str, str]:
    """Gives each file its name, and as many of its folders as it takes to tell all of them apart.

    A survey from another system is read too, so a path may be in either form. A camera's name or address stays.
    """
    names = {source: source for source in sources}
    files = {source: _parts(source) for source in names if _ABSOLUTE.fullmatch(source)}
    deepest = max(map(len, files.values()), default=0)
    unique = (n for n in range(1, deepest) if len({tuple(parts[-n:]) for parts in files.values()}) == len(files))
    depth = next(unique, deepest)
    for source, parts in files.items():
        names[source] = ("camera " if source.startswith("camera ") else "") + "/".join(parts[-depth:])
    return names


def _parts(source: str) -> List[str]:
    is_posix = source.startswith(("/", "camera /"))  # where a backslash is an ordinary letter
    return (source if is_posix else source.replace("\\", "/")).split("/")
