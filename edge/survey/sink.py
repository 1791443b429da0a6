"""This module holds the sink that keeps a survey: a new one, or one that was cut short and is taken up again."""

import contextlib
import itertools
import json
import logging
import sqlite3
import time
from pathlib import Path
from typing import Any, Callable, Dict, Iterator, Optional, Sequence

from edge.core.chainage import KM_METRES
from edge.core.fastenings import FASTENERS, FastenerReport
from edge.core.frame import UNREAD_REASONS
from edge.core.records import Finding
from edge.core.result import Result
from edge.core.sink import Sink
from edge.core.text import storable
from edge.core.tiling import RAIL
from edge.input.centreline.line import read_centreline
from edge.survey.chainage import ChainageReference
from edge.survey.checkpoint import StreamCheckpoint, to_named
from edge.survey.database import SurveyError
from edge.survey.fastener_rules import fastener_task
from edge.survey.folder import NumberReservation, create_survey, is_free
from edge.survey.inputs import SurveyInput
from edge.survey.mark import MAIN_TASK, SAMPLE, Mark
from edge.survey.progress import Progress, meta_of_stream
from edge.survey.recorder import MarkMaker, Recorder
from edge.survey.resume import Resumption, check_same_files, check_same_settings, state_to_go_on_from
from edge.survey.schema import DATABASE
from edge.survey.settings import FALLING, SurveySettings
from edge.survey.severity import Rule, rules_for
from edge.survey.sources import SourceNumbers, fingerprint
from edge.survey.store import Store
from edge.survey.strip import StripCutter
from edge.survey.task_marks import TaskMarks
from edge.survey.tracker import StreamTracker
from edge.survey.vehicle import Vehicle
from edge.survey.writer import BackgroundWriter
from edge.vision.scale import tile_from_rail_m
from engines.errors import brief
from engines.picture import Picture

log = logging.getLogger(__name__)


class SurveySink(Sink):
    """Saves results as a survey. Call `open` before the first result; it calls `on_saved` for each new finding."""

    needs_motion = True

    def __init__(self, settings: SurveySettings, made_from: SurveyInput) -> None:
        self._settings, self._input = settings, made_from
        self._rules = [  # of each task
            rules_for(task.manifest.classes, settings.severity, task.manifest.thresholds.alarm, made_from.jointed)
            for task in made_from.tasks
        ]
        self._fastener_task = fastener_task(made_from.fastening_bundle, settings.severity)
        self._reference = _chainage_reference(settings)
        self._on_saved: Callable[[Finding], None] = lambda finding: None
        self._recorders: Dict[str, Recorder] = {}  # by a stream's name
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
        return bool(self._recorders)

    def open(self, on_saved: Callable[[Finding], None]) -> Dict[str, Resumption]:
        """Makes the survey, or takes up the one that is there and returns what each stream may skip."""
        self._on_saved = on_saved
        with self._writing():
            if not is_free(self.folder):
                return self._resume()
            if not self._input.is_live:
                self._create()
        return {}

    def add_all(self, results: Sequence[Result]) -> None:
        with self._writing():
            if not self._recorders:
                self._create()
            for result in results:
                self._recorders[result.stream].add(result)
            for recorder in self._recorders.values() if len(self._recorders) > 1 else ():
                recorder.save_if_due()

    def fastenings_left(self, stream: str, report: FastenerReport) -> None:
        if stream in self._recorders and self._may_save:
            self._recorders[stream].add_fastenings(report)

    def finish(self, complete: bool) -> None:
        if self._may_save:
            with self._writing():
                for recorder in self._recorders.values():
                    recorder.finish(complete)
        self._may_save = False

    def close(self) -> None:
        with self._opened:
            self._release_number()
            self.finish(complete=False)

    def _create(self) -> None:
        create_survey(self.folder, {**self._meta(), "created": time.time(), "complete": False})
        self._release_number()
        log.info("Saving the survey in %s.", self.folder)
        self._start_recording(self._open_store(), {})

    def _release_number(self) -> None:
        if self._reservation:
            self._reservation.release()
        self._reservation = None

    def _open_store(self) -> Store:
        return self._opened.enter_context(contextlib.closing(Store(self.folder, self._heat_map)))

    def _heat_map(self, mark: Mark, picture: Picture) -> Optional[Picture]:
        first, *further = self._input.tasks
        task = first if mark.task == MAIN_TASK else next((each for each in further if each.name == mark.task), None)
        return task.heat_map(picture, mark.label) if task else None

    def _resume(self) -> Dict[str, Resumption]:
        if not (self.folder / DATABASE).is_file():
            raise SurveyError(f"{self.folder} exists and is not a survey. Choose another --out.")
        store, wanted = self._open_store(), self._meta()
        del wanted["tile_from_rail_m"]  # it follows from the model
        del wanted["chainage_form"]  # it changes no result, and earlier formats lack it
        if "jointed" not in store.meta:  # formats 1 and 2 took every joint to be harmless, and knew no sizes
            del wanted["jointed"]
            wanted["model"]["classes"] = store.meta["model"]["classes"]
            for rule in wanted["severity"].values():
                del rule["by_size"]
        if not self._settings.severity:  # the presets may have changed since, and a survey keeps one table
            del wanted["severity"]
            for task, stored in zip(wanted["tasks"] or (), store.meta.get("tasks") or ()):
                task["severity"] = stored["severity"]
        if FASTENERS not in store.meta:  # formats 1 and 2 had no fastener task
            del wanted[FASTENERS]
        elif not self._settings.severity:
            wanted[FASTENERS]["severity"] = store.meta[FASTENERS]["severity"]
        check_same_settings(store, wanted, self._input.is_live)
        checkpoints = {
            name: StreamCheckpoint.from_json(each) for name, each in store.meta.get("checkpoints", {}).items()
        }
        resumptions = {}
        for stream in self._input.streams:
            checkpoint = checkpoints.get(stream.name)
            sources = [source for source in store.sources() if source.stream == stream.name]
            self._check_same_centreline(checkpoint)
            if stream.stored_paths is not None:
                check_same_files(stream.stored_paths, sources, checkpoint)
                if checkpoint:
                    resumptions[stream.name] = Resumption(checkpoint, sources)
        tables = [task["severity"] for task in (store.meta, *(store.meta.get("tasks") or ()))]
        self._rules = [{name: Rule.from_json(rule) for name, rule in table.items()} for table in tables]
        self.failed = store.has_gap(UNREAD_REASONS)
        if self.failed:
            log.error("Some input went unread before this survey was resumed. edge-report --coverage lists it.")
        self._start_recording(store, checkpoints)
        if self._input.is_live:
            log.info("Resuming the survey in %s. The track that passed meanwhile is a gap.", self.folder)
        for state in (each.state for each in resumptions.values()):
            log.info("Resuming the survey in %s at frame %d of %s.", self.folder, state.position.frame, state.path)
        return resumptions

    def _check_same_centreline(self, checkpoint: Optional[StreamCheckpoint]) -> None:
        """Formats 1 and 2 kept no checksum of it, but it has to give the checkpoint the same chainage."""
        centreline, position = self._reference.centreline, checkpoint and checkpoint.state.position
        if centreline and position and position.point and position.chainage is not None:
            chainage = centreline.chainage(*position.point)
            if chainage is None or abs(chainage - position.chainage) > 0.01:
                name = self._settings.centreline
                raise SurveyError(f"{name} has changed since the survey was cut short. Choose another --out.")

    def _start_recording(self, store: Store, checkpoints: Dict[str, StreamCheckpoint]) -> None:
        settings, streams, is_live = self._settings, self._input.streams, self._input.is_live
        writer = self._opened.enter_context(contextlib.closing(BackgroundWriter(store, self._on_saved)))
        progress, stored = Progress((stream.name for stream in streams), store.meta), store.sources()
        unused = itertools.count(1 + max((source.id for source in stored), default=0))
        vehicle = Vehicle() if len(streams) > 1 else None
        for stream in streams:
            checkpoint = checkpoints.get(stream.name)
            state = checkpoint.state if checkpoint else None
            if checkpoint and is_live:
                state = state_to_go_on_from(checkpoint, meta_of_stream(store.meta, stream.name)["counts"])
            further = [TaskMarks(task.name, rules) for task, rules in zip(self._input.tasks[1:], self._rules[1:])]
            recorder = self._recorders[stream.name] = Recorder(
                stream.name,
                SourceNumbers(stream.name, stored, unused, is_live),
                progress,
                writer,
                StreamTracker(self._reference, settings, stream, vehicle, state),
                MarkMaker(self._rules[0], store.count(SAMPLE), None if is_live else checkpoint, further, is_live),
                StripCutter(settings.strip_mm),
            )
            if state and is_live:  # the gap begins here
                recorder.add_to_trail(state.position)

    def _meta(self) -> Dict[str, Any]:
        settings, stream, (first, *further) = self._settings, self._input.streams[0], self._input.tasks
        options, manifest = stream.options, first.manifest
        files = [path for path in (settings.centreline, options.get("positions")) if path]
        tables = [{name: to_named(rule) for name, rule in rules.items()} for rules in self._rules]
        tasks = [
            {"name": task.name, "region": task.manifest.tiling.mode, "model": task.model, "severity": table}
            for task, table in zip(further, tables[1:])
        ]
        meta = {
            "inputs": stream.stored_paths,
            "cameras": self._input.cameras_json(),
            "model": first.model,
            "jointed": self._input.jointed,
            "severity": tables[0],
            "tasks": tasks or None,
            FASTENERS: self._fastener_task,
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
