"""This module defines the classes that a model tells apart, and which of them are defects."""

import logging
import re
from typing import Mapping, NamedTuple, Sequence, Tuple

from engines.errors import RailedgeError

log = logging.getLogger(__name__)

DEFECT, HARMLESS, HEALTHY = ROLES = ("defect", "harmless", "healthy")
ALWAYS_HARMLESS = "always harmless"  # a joint that the user trained with --role; it is `harmless` in an open bundle
STORED_ROLES = (DEFECT, HARMLESS, ALWAYS_HARMLESS, HEALTHY)  # ever less serious
ANOMALY, FRACTURE = "anomaly", "fracture"  # a mark that no class fits, and a gap that can be no joint
_SOUND = "healthy|normal|good|ok|intact|sound|undamaged|defectfree|(?:non?|not)(?:defect(?:ive|s)?|fault[ys]?|damaged?)"
_PARTS = (
    "(?:(?:rail(?:way)?|head|surface|track(?:bed)?|fastener|fastening|e?clip|bolt|nut|screw|spike|sleeper|tie|ballast"
    "|(?:fish|base)?plate|pad|joint|weld|switch(?:es)?)s?)*"
)
# Only a part's name may stand beside the word, since `normal wear` and `not ok` are no sound track.
_HEALTHY = re.compile(f"{_PARTS}(?:{_SOUND}){_PARTS}")
_HARMLESS = ("joint", "weld", "dirt", "grease", "shadow")


class TrackClass(NamedTuple):
    """This is one of a model's classes, with its role.

    Its role is one of STORED_ROLES, and decides whether it raises an alarm.
    """

    name: str
    role: str


def class_key(name: str) -> str:
    """Returns one key for all spellings of a class, such as `Light Wear` and `light_wear`."""
    return "".join(letter for letter in name.casefold() if letter not in " _-")


def sound_class(classes: Sequence[TrackClass]) -> str:
    """Returns the name of the class for sound track."""
    return next((each.name for each in classes if each.role == HEALTHY), HEALTHY)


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


def is_joint(name: str) -> bool:
    return class_key(name).rstrip("0123456789").rstrip("s") in ("joint", "railjoint", "knownjoint")


def chosen_role(name: str, role: str) -> str:
    """Returns the role to store for the one that the user gave a class."""
    return ALWAYS_HARMLESS if role == HARMLESS and is_joint(name) else role


def roles_on_track(classes: Sequence[TrackClass], jointed: bool = False) -> Tuple[TrackClass, ...]:
    """From above, a clean break looks like a joint. So a joint is harmless only on the user's word."""

    def role_of(name: str, role: str) -> str:
        if role == HEALTHY or not is_joint(name):
            return role
        return HARMLESS if jointed or role == ALWAYS_HARMLESS else DEFECT

    return tuple(TrackClass(name, role_of(name, role)) for name, role in classes)


def usual_role(name: str) -> str:
    key = class_key(name).rstrip("0123456789")
    if _HEALTHY.fullmatch(re.sub(r"[\W\d]", "", key)):
        return HEALTHY
    return HARMLESS if key.rstrip("s") in _HARMLESS else DEFECT
