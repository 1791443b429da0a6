"""Which classes are defects."""

import logging
from typing import Mapping, Sequence, Tuple

from edge.dataset.sample import class_key
from edge.model.manifest import DEFECT, HARMLESS, HEALTHY, TrackClass
from engines.errors import RailedgeError

log = logging.getLogger(__name__)

_HEALTHY = ("healthy", "normal", "good", "ok", "intact", "sound", "nondefective", "nondefect", "nodefect", "defectfree")
_HARMLESS = ("joint", "weld", "dirt", "grease", "shadow")


def with_roles(names: Sequence[str], chosen: Mapping[str, str]) -> Tuple[TrackClass, ...]:
    """A class that is not known to be sound is a defect: that error raises an alarm rather than hiding one."""
    unknown = [name for name in chosen if class_key(name) not in map(class_key, names)]
    if unknown:
        raise RailedgeError(f"--role names {', '.join(unknown)}, but the classes are {', '.join(names)}.")
    roles = {class_key(name): role for name, role in chosen.items()}
    classes = tuple(TrackClass(name, roles.get(class_key(name)) or usual_role(name)) for name in names)
    if all(each.role != HEALTHY for each in classes):
        log.warning(
            "No class is healthy, so this model will flag all track. "
            "Add a folder `healthy` of sound track, or give --role NAME=healthy."
        )
    return classes


def usual_role(name: str) -> str:
    key = class_key(name).rstrip("0123456789")
    if key in _HEALTHY:
        return HEALTHY
    return HARMLESS if key.rstrip("s") in _HARMLESS else DEFECT
