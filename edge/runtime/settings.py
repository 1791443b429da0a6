"""These are the typed settings of an inspection. This module is light, so that a command's --help may use it."""

import math
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, List, NamedTuple, Optional, Sequence, Tuple, Union

from edge.core.main_stream import MAIN_STREAM
from edge.input.position.settings import WITH_THE_LOG, PositionSettings
from edge.output.settings import BrokerSettings, ViewSettings
from edge.runtime.share import WorkShare
from edge.survey.settings import COARSEST_STRIP_MM, DIRECTIONS, FINEST_STRIP_MM, SIDES, SurveySettings
from engines.errors import UsageError

if TYPE_CHECKING:
    from edge.input.camera.choose import CameraChoice

PRECISIONS, BACKENDS = ("int8", "fp16", "fp32"), ("tensorrt", "cuda", "cpu")
COLOURS = ("bt601", "bt709", "bt601-full", "bt709-full")
STARTER = "starter"  # in place of a bundle's folder
MOST_CAMERAS, MOST_BUNDLES, LONGEST_NAME, LONGEST_OFFSET_M = 8, 8, 40, 100.0
Region = Tuple[int, int, int, int]  # x, y, width and height, in the pixels of the upright picture


class ModelSettings(NamedTuple):
    """Says which bundle judges, and on what. None stands for the starter, and for the fastest engine that works."""

    bundle: Optional[str] = None
    precision: Optional[str] = None
    backend: Optional[str] = None
    further_bundles: Sequence[Optional[str]] = ()
    jointed: bool = False  # the track has joints, so a clean, narrow gap raises no alarm

    @property
    def bundles(self) -> List[Optional[str]]:
        folders = (self.bundle, *self.further_bundles)
        return [None if each == STARTER and not os.path.exists(STARTER) else each for each in folders]


class CameraSettings(NamedTuple):
    """Says which camera is opened, and how. None leaves the choice to the camera."""

    target: Optional[str] = None
    size: Optional[Tuple[int, int]] = None
    fps: Optional[int] = None
    colour: Optional[str] = None  # one of COLOURS

    def choice(self) -> "CameraChoice":
        from edge.input.camera.choose import ANY_CAMERA, CameraChoice
        from edge.input.gstreamer.recipes import Mode
        from engines.picture import YuvColour

        matrix, _, extent = (self.colour or "").partition("-")
        colour = YuvColour(matrix, extent == "full") if matrix else None
        return CameraChoice(self.target or ANY_CAMERA, Mode(self.size, self.fps), colour)


class SourceSettings(NamedTuple):
    """Says where the frames come from: from `paths`, from a camera, or else from the rendered demo."""

    paths: Sequence[str] = ()
    camera: Optional[CameraSettings] = None
    demo: bool = False
    rois: Sequence[Region] = ()
    max_frames: Optional[int] = None
    name: Optional[str] = None
    rail: Optional[str] = None  # this and the two clock settings replace the inspection's
    start_time: Union[float, str, None] = None
    clock_offset: Optional[float] = None
    offset_m: float = 0.0  # of its view ahead of the receiver, as the vehicle first moves
    share: Optional[WorkShare] = None  # for one of many inspections that run side by side

    @property
    def stream(self) -> str:
        return self.name or MAIN_STREAM

    def check(self) -> None:
        """Raises UsageError unless it names exactly one kind of source."""
        if bool(self.paths) + (self.camera is not None) + self.demo != 1:
            raise UsageError("give one of: PATH..., --camera, --demo")
        if any("://" in path for path in self.paths):  # as a path, its password would be printed and stored
            raise UsageError("a PATH is a URL. Put --camera before it")
        for region in self.rois:
            if len(region) != 4 or min(region[:2]) < 0 or min(region[2:]) <= 0:
                raise UsageError(f"the region {tuple(region)} is not X,Y,W,H with an area and no negative corner")
        if self.max_frames is not None and self.max_frames < 1:
            raise UsageError(f"--frames is {self.max_frames}, and must be 1 or more")
        if self.name is not None and not re.fullmatch(rf"[\w.-]{{1,{LONGEST_NAME}}}", self.name):
            raise UsageError(f"a camera's name is 1 to {LONGEST_NAME} letters, digits, dots or dashes, with no space")
        if not abs(self.offset_m) <= LONGEST_OFFSET_M:
            raise UsageError(f"--camera-offset is {self.offset_m}, and must be within {LONGEST_OFFSET_M:g} metres")
        _check_choice("rail", self.rail, SIDES)


class InspectionSettings(NamedTuple):
    """These settings hold all that edge-infer's options say."""

    source: SourceSettings
    model: ModelSettings = ModelSettings()
    positions: PositionSettings = PositionSettings()
    survey: Optional[SurveySettings] = None
    views: ViewSettings = ViewSettings()
    broker: Optional[BrokerSettings] = None
    further_sources: Sequence[SourceSettings] = ()  # with these, every source needs a name
    fasteners: bool = True

    @property
    def sources(self) -> List[SourceSettings]:
        return [self.source, *self.further_sources]

    def check(self) -> None:
        """Raises UsageError for a value that is out of range, and for settings that do not go together."""
        check_sources(self.sources)
        if len(self.model.bundles) > MOST_BUNDLES:
            raise UsageError(f"--model is given {len(self.model.bundles)} times, and the limit is {MOST_BUNDLES}")
        _check_choice("precision", self.model.precision, PRECISIONS)
        _check_choice("backend", self.model.backend, BACKENDS)
        _check_positive("max-gap", self.positions.max_gap_s)
        starts = [each.start_time for each in self.sources]
        if WITH_THE_LOG in (self.positions.start_time, *starts) and not self.positions.source:
            raise UsageError("--start-time log needs --positions")
        if self.survey:
            _check_survey(self.survey)
        elif self.broker:
            raise UsageError("--mqtt sends from a survey, so it needs --out")
        elif any(source.offset_m for source in self.sources):
            raise UsageError("--camera-offset places a survey's findings, so it needs --out")
        video = self.views.save_video
        paths = [path for source in self.sources for path in source.paths]
        if video and any(Path(path).resolve() in video.resolve().parents for path in paths):
            raise UsageError("--save-video is inside a folder that is being inspected. Put it elsewhere")


def check_sources(sources: Sequence[SourceSettings]) -> None:
    """Raises UsageError unless the sources can be inspected side by side."""
    for source in sources:
        source.check()
    if len(sources) > MOST_CAMERAS:
        raise UsageError(f"{len(sources)} cameras are given, and the limit is {MOST_CAMERAS}")
    if len({source.camera is None for source in sources}) > 1:
        raise UsageError("live cameras and recordings cannot be in one inspection")
    targets = [source.camera.target or "auto" for source in sources if source.camera]
    if len(targets) > 1 and "auto" in targets:
        raise UsageError("with several cameras, each --camera needs its number or its address. edge-doctor lists them")
    devices = [re.sub("^/dev/video", "", each) for each in targets if re.fullmatch(r"(/dev/.*|csi:)?[0-9]+", each)]
    for what, values in (("camera", devices), ("camera name", [source.stream for source in sources])):
        repeated = [each for each in values if values.count(each) > 1]
        if repeated:
            raise UsageError(f"the {what} {repeated[0]} is given more than once. Each needs its own")


def _check_survey(survey: SurveySettings) -> None:
    _check_choice("rail", survey.rail, SIDES)
    _check_choice("direction", survey.direction, DIRECTIONS)
    _check_positive("view-length", survey.view_length_m)
    if survey.strip_mm and not FINEST_STRIP_MM <= survey.strip_mm <= COARSEST_STRIP_MM:
        raise UsageError(
            f"--strip is {survey.strip_mm}, and must be from {FINEST_STRIP_MM:g} to {COARSEST_STRIP_MM:g} mm, or off"
        )
    if survey.is_parent and survey.start_chainage is not None and not survey.centreline:
        raise UsageError("each restart would count from --start-chainage again. Add a --centreline")


def _check_choice(name: str, value: Optional[str], choices: Sequence[str]) -> None:
    if value is not None and value not in choices:
        raise UsageError(f"--{name} is {value!r}, and must be one of {', '.join(choices)}")


def _check_positive(name: str, value: Optional[float]) -> None:
    if value is not None and not 0 < value < math.inf:
        raise UsageError(f"--{name} is {value}, and must be above 0")
