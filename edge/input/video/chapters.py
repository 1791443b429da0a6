"""This module knows the names under which cameras split one recording into several files."""

import os
import re
from typing import List, NamedTuple, Optional

_GOPRO = re.compile(r"(?:GOPR|(G[HXS]|GP)(\d\d))(\d{4})(\.\w+)", re.IGNORECASE)
_PART = re.compile(r"(?:part|chapter|segment|seg|pt)[-_ .]?0*([0-9]{1,4})\.\w+$", re.IGNORECASE)


class Chapter(NamedTuple):
    """A chapter is one file of a GoPro's recording."""

    recording: str  # the four digits that its chapters share
    number: int  # from 1


def chapter_of(path: str) -> Optional[Chapter]:
    """GH010123 is followed by GH020123, and on older cameras GOPR0123 by GP010123."""
    found = _GOPRO.fullmatch(os.path.basename(path))
    if not found:
        return None
    family, number, recording, _ = found.groups()
    return Chapter(recording, int(number or 0) + (family is None or family.upper() == "GP"))


def earlier_chapters(path: str) -> List[str]:
    """Returns the paths that the chapters before this one would have, whether or not they exist."""
    folder, name = os.path.split(path)
    found, chapter = _GOPRO.fullmatch(name), chapter_of(path)
    if not (found and chapter and found.group(1)):
        return []
    family, _, recording, ending = found.groups()
    is_older = family.upper() == "GP"
    stems = [f"{family}{number:02d}" for number in range(1, chapter.number - is_older)]
    first = ["GOPR" if family.isupper() else "gopr"] if is_older else []
    return [os.path.join(folder, stem + recording + ending) for stem in first + stems]


def is_next_part(earlier: str, later: str) -> bool:
    """Tells whether the names say that `later` carries on where `earlier` ends."""
    before, after = chapter_of(earlier), chapter_of(later)
    if before or after:
        return earlier_chapters(later)[-1:] == [earlier]
    first, second = (_PART.search(os.path.basename(path)) for path in (earlier, later))
    return second is not None and int(second.group(1)) == (int(first.group(1)) if first else 1) + 1


def in_recorded_order(paths: List[str]) -> List[str]:
    """By their names, a GoPro's recordings interleave. They are sorted, and every other path keeps its place."""
    chapters = {path: chapter_of(path) for path in paths if "G" in path or "g" in path}
    folders = dict.fromkeys(map(os.path.dirname, filter(chapters.get, paths)))
    rank = {folder: index for index, folder in enumerate(folders)}
    ordered = iter(sorted(filter(chapters.get, paths), key=lambda path: (rank[os.path.dirname(path)], chapters[path])))
    return [next(ordered) if chapters.get(path) else path for path in paths]
