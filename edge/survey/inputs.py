"""This module names what a survey is made from. It resumes only with the same."""

import os
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Sequence

from edge.core.main_stream import MAIN_STREAM
from edge.core.text import storable
from edge.model.manifest import Manifest
from engines.picture import Picture


class StreamInput(NamedTuple):
    """This is one camera, or one set of recordings."""

    name: str
    paths: Optional[Sequence[str]]  # None for a camera
    options: Dict[str, Any]  # the stream's settings that shape the result
    rail: Optional[str] = None
    offset_m: float = 0.0

    @property
    def stored_paths(self) -> Optional[List[str]]:
        return None if self.paths is None else [storable(os.path.abspath(path)) for path in self.paths]

    def to_json(self) -> Dict[str, Any]:
        own = {"name": self.name, "rail": self.rail or "", "offset_m": self.offset_m}
        return {**own, "inputs": self.stored_paths, "options": self.options}


class TaskInput(NamedTuple):
    """This is one task with its bundle."""

    name: str
    manifest: Manifest
    heat_map: Callable[[Picture, str], Optional[Picture]]  # takes a tile and its class

    @property
    def model(self) -> Dict[str, Any]:
        return {"name": self.manifest.name, "version": self.manifest.version, "classes": self.manifest.classes}


class SurveyInput(NamedTuple):
    """The first of the `tasks` is the one whose rails and motion the others go by."""

    streams: Sequence[StreamInput]
    tasks: Sequence[TaskInput]
    jointed: bool = False
    fastening_bundle: Optional[Manifest] = None

    @property
    def is_live(self) -> bool:
        return self.streams[0].paths is None

    def cameras_json(self) -> Optional[List[Dict[str, Any]]]:
        """Returns None for one stream with no name or offset, which is all that the earlier formats had."""
        first = self.streams[0]
        is_plain = len(self.streams) == 1 and first.name == MAIN_STREAM and not first.offset_m
        return None if is_plain else [each.to_json() for each in self.streams]
