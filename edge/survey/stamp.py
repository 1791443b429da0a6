"""A stamp is the file archive.json, which says from what edge-archive made a survey, and how."""

import json
from pathlib import Path
from typing import List, NamedTuple, Optional

from engines.durable import replacing

STAMP = "archive.json"


class Stamp(NamedTuple):
    """A survey whose `content` and `recipe` still hold is not made again."""

    path: str  # of the recording, absolute
    name: str  # the same, within the archive
    content: str  # a checksum of its files
    recipe: str  # a checksum of the models and the settings
    written: float  # when the recording's file was last written, in seconds since 1970
    errors: List[str]
    is_final: bool  # False if a file could not be opened, which another try may mend


def read_stamp(folder: Path) -> Optional[Stamp]:
    """Returns None unless the folder holds a whole stamp."""
    try:
        stored = json.loads((folder / STAMP).read_text("utf-8"))
        stamp = Stamp(*(stored[name] for name in Stamp._fields))
    except (OSError, ValueError, KeyError, TypeError):
        return None
    kinds = (str, str, str, str, (int, float), list, bool)
    return stamp if all(map(isinstance, stamp, kinds)) else None  # type: ignore[arg-type]


def write_stamp(folder: Path, stamp: Stamp) -> None:
    with replacing(folder / STAMP) as file:
        file.write(json.dumps(stamp._asdict(), indent=1).encode())
