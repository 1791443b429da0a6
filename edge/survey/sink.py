"""This module holds the sink that keeps a survey: a new one, or one that was cut short and is taken up again."""

import contextlib
import json
import logging
import os
import sqlite3
import time
from pathlib import Path
from typing import Any, Callable, Dict, Iterator, NamedTuple, Optional, Sequence

from edge.core.chainage import KM_METRES
from edge.core.frame import UNREAD_REASONS
from edge.core.records import Finding
from edge.core.result import Result
from edge.core.sink import Sink
from edge.core.text import storable
from edge.core.tiling import RAIL
from edge.input.centreline.line import read_centreline
from edge.model.manifest import Manifest
from edge.survey.chainage import ChainageReference
from edge.survey.checkpoint import StreamCheckpoint
from edge.survey.database import SurveyError
from edge.survey.folder import NumberReservation, create_survey, is_free
from edge.survey.mark import SAMPLE
from edge.survey.pictures import HeatMapper
from edge.survey.recorder import MarkMaker, Recorder
from edge.survey.resume import Resumption, check_same_files, check_same_settings
from edge.survey.schema import DATABASE
from edge.survey.settings import FALLING, SurveySettings
from edge.survey.severity import Rule, rules_for
from edge.survey.sources import fingerprint
from edge.survey.store import Store
from edge.survey.strip import StripCutter
from edge.survey.tracker import StreamTracker
from edge.survey.writer import BackgroundWriter
from edge.vision.scale import tile_from_rail_m
from engines.errors import brief

log = logging.getLogger(__name__)


class SurveyInput(NamedTuple):
    """This is what a survey is made from. It resumes only with the same."""

    stream: str
    paths: Optional[Sequence[str]]  # None for a camera, which cannot be resumed
    options: Dict[str, Any]  # the stream's settings that shape the result
    manifest: Manifest


class SurveySink(Sink):
    """Saves results as a survey. Call `open` before the first result; it calls `on_saved` for each new finding."""

    needs_motion = True

    def __init__(self, settings: SurveySettings, made_from: SurveyInput, heat_map: HeatMapper) -> None:
        self._settings, self._input, self._heat_map = settings, made_from, heat_map
        self._rules = rules_for(made_from.manifest.classes, settings.severity, made_from.manifest.thresholds.alarm)
        self._reference = _chainage_reference(settings)
        self._on_saved: Callable[[Finding], None] = lambda finding: None
        self._recorder: Optional[Recorder] = None
        self._may_save = True  # False once it is finished, or after a write that failed half-way
        self._opened = contextlib.ExitStack()
        self._reservation: Optional[NumberReservation] = None
        self.folder = settings.folder
        if settings.is_parent:
            with self._writing():
                self._reservation = NumberReservation(settings.folder)
            self.folder = self._reservation.folder

    @property
    def exists(self) -> bool:
        """A camera's survey is made at its first frame, so that a missing camera leaves nothing behind."""
        return self._recorder is not None

    def open(self, on_saved: Callable[[Finding], None]) -> Optional[Resumption]:
        """Makes the survey, or takes up the one that is there and returns what the stream may skip."""
        self._on_saved = on_saved
        with self._writing():
            if not is_free(self.folder):
                return self._resume()
            if self._input.paths is not None:
                self._create()
        return None

    def add_all(self, results: Sequence[Result]) -> None:
        with self._writing():
            recorder = self._recorder or self._create()
            for result in results:
                recorder.add(result)

    def finish(self, complete: bool) -> None:
        if self._recorder and self._may_save:
            with self._writing():
                self._recorder.finish(complete)
        self._may_save = False

    def close(self) -> None:
        with self._opened:
            self._release_number()
            self.finish(complete=False)

    def _create(self) -> Recorder:
        create_survey(self.folder, {**self._meta(), "created": time.time(), "complete": False})
        self._release_number()
        log.info("Saving the survey in %s.", self.folder)
        return self._start_recording(self._open_store(), None)

    def _release_number(self) -> None:
        if self._reservation:
            self._reservation.release()
        self._reservation = None

    def _open_store(self) -> Store:
        return self._opened.enter_context(contextlib.closing(Store(self.folder, self._heat_map)))

    def _resume(self) -> Optional[Resumption]:
        if not (self.folder / DATABASE).is_file():
            raise SurveyError(f"{self.folder} exists and is not a survey. Choose another --out.")
        store, wanted = self._open_store(), self._meta()
        del wanted["tile_from_rail_m"]  # it follows from the model
        del wanted["chainage_form"]  # it changes no result, and earlier formats lack it
        if not self._settings.severity:  # the presets may have changed since, and a survey keeps one table
            del wanted["severity"]
        check_same_settings(store, wanted, is_live=self._input.paths is None)
        if store.meta["complete"]:
            raise SurveyError(
                "This survey is already complete, and is left as it is. To inspect again, choose another --out."
            )
        stored = store.meta.get("checkpoints", {}).get(self._input.stream)
        checkpoint = StreamCheckpoint.from_json(stored) if stored else None
        check_same_files(store, wanted, checkpoint)
        self._check_same_centreline(checkpoint)
        self._rules = {name: Rule(**rule) for name, rule in store.meta["severity"].items()}
        self.failed = store.has_gap(UNREAD_REASONS)
        if self.failed:
            log.error("Some input went unread before this survey was resumed. edge-report --coverage lists it.")
        self._start_recording(store, checkpoint)
        if not checkpoint:
            return None
        state = checkpoint.state
        log.info("Resuming the survey in %s at frame %d of %s.", self.folder, state.position.frame, state.path)
        return Resumption(state, store.sources())

    def _check_same_centreline(self, checkpoint: Optional[StreamCheckpoint]) -> None:
        """Formats 1 and 2 kept no checksum of it, but it has to give the checkpoint the same chainage."""
        centreline, position = self._reference.centreline, checkpoint and checkpoint.state.position
        if centreline and position and position.point and position.chainage is not None:
            chainage = centreline.chainage(*position.point)
            if chainage is None or abs(chainage - position.chainage) > 0.01:
                name = self._settings.centreline
                raise SurveyError(f"{name} has changed since the survey was cut short. Choose another --out.")

    def _start_recording(self, store: Store, checkpoint: Optional[StreamCheckpoint]) -> Recorder:
        settings = self._settings
        writer = self._opened.enter_context(contextlib.closing(BackgroundWriter(store, self._on_saved)))
        tracker = StreamTracker(self._reference, settings, checkpoint.state if checkpoint else None)
        marks = MarkMaker(self._rules, store.count(SAMPLE), checkpoint)
        self._recorder = Recorder(self._input.stream, store, writer, tracker, marks, StripCutter(settings.strip_mm))
        return self._recorder

    def _meta(self) -> Dict[str, Any]:
        settings, (_, paths, options, manifest) = self._settings, self._input
        files = [path for path in (settings.centreline, options.get("positions")) if path]
        meta = {
            "inputs": paths and [storable(os.path.abspath(path)) for path in paths],
            "model": {"name": manifest.name, "version": manifest.version, "classes": manifest.classes},
            "severity": {name: rule._asdict() for name, rule in self._rules.items()},
            "names": {key: storable(getattr(settings, key) or "") for key in ("line", "track", "rail")},
            "options": {
                **options,
                "centreline": settings.centreline,
                "start_chainage": self._reference.start_m,
                "direction": settings.direction,
                "view_m": settings.view_length_m,
            },
            "chainage_form": self._reference.form.name,
            "files": {path: fingerprint(path, whole=True) for path in files},
            "tile_from_rail_m": tile_from_rail_m(manifest.tiling) if manifest.tiling.mode == RAIL else None,
        }
        return json.loads(json.dumps(meta))  # as it will read back

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        """After any error in here, the last commit stays the one to resume from."""
        self._may_save = False
        try:
            yield
        except BrokenPipeError:  # from announcing a finding, which is not the survey's fault
            raise
        except (OSError, sqlite3.Error) as error:
            raise SurveyError(_cannot_write(self.folder, error)) from error
        self._may_save = True


def _cannot_write(folder: Path, error: Exception) -> str:
    remedy = "Check its disk and permissions; what was reported as saved is safe"
    return f"Cannot write the survey {folder} ({brief(error)}). {remedy}."


def _chainage_reference(settings: SurveySettings) -> ChainageReference:
    direction = -1 if settings.direction == FALLING else 1
    start_m, form = settings.start_chainage or (None, KM_METRES)
    centreline = read_centreline(settings.centreline, start_m or 0.0, direction) if settings.centreline else None
    return ChainageReference(centreline, start_m, direction, (centreline and centreline.form) or form)
