"""This module lists the usual names of rail defects, so that a class is known however it is spelt."""

import functools
import re
from typing import List

from edge.core.classes import FRACTURE, class_key, is_joint

_OTHER_NAMES = {
    "fracture": (
        *("broken rail", "rail broken", "rail break", "break", "broken", "breakage", "rail breakage", "fractured"),
        *("fractured rail", "rail fracture", "missing rail", "rail missing", "broken weld", "weld break"),
    ),
    "crack": ("cracked", "cracking", "cracked rail", "rail crack", "fissure", "split head"),
    "squat": ("squatting", "rail squat"),
    "shelling": ("shell", "shelled"),
    "spalling": ("spall", "spalled"),
    "flaking": ("flake", "flaked"),
    "burned rail": ("burnt rail", "rail burn", "wheel burn", "engine burn", "burn"),
    "joint": ("rail joint", "known joint"),
    "damage": ("damaged",),
    "scratch": ("scratched",),
    "depression": ("dent", "indentation"),
    "missing fastener": ("fastener missing", "missing fastening", "fastening missing", "missing clip", "clip missing"),
    "missing bolt": ("bolt missing",),
    "severe wear": ("heavy wear",),
}
_ONLY_ALONE = ("broken", "break")  # a broken clip is no broken rail


def _singular(word: str) -> str:
    return re.sub(r"(?<=ch|sh)es$|(?<=[^s])s$", "", word)


def _words(name: str) -> List[str]:
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    return [_singular(word) for word in words]


_USUAL = {class_key(other): class_key(usual) for usual, others in _OTHER_NAMES.items() for other in others}


@functools.lru_cache(maxsize=1024)
def usual_name(name: str) -> str:
    """Returns one key for `Broken rails`, `rail_break` and `fracture`."""
    key = _singular(class_key(name))
    return _USUAL.get(key, key)


def is_gap(name: str) -> bool:
    """Tells whether a class is a gap across the head."""
    return is_joint(name) or usual_name(name) == FRACTURE


def usual_names_within(name: str) -> List[str]:
    """Returns the usual name of each word and pair of words, such as `fracture` for `transverse fracture`."""
    words = _words(name)
    phrases = [word for word in words if word not in _ONLY_ALONE] + [a + b for a, b in zip(words, words[1:])]
    return [_USUAL.get(phrase, phrase) for phrase in phrases]
