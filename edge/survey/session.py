"""One command's hold on a survey: a new one, or one that was cut short and is taken up again."""

import contextlib
import json
import logging
import os
import sqlite3
import threading
import time
from pathlib import Path
from typing import Any, Callable, Dict, Iterable, Iterator, NamedTuple, Optional, Sequence, Set

from edge.core.fix import Geotag
from edge.core.frame import CUT_SHORT, DAMAGED_VIDEO, UNREADABLE, Frame, Item
from edge.core.result import Result
from edge.input.position.locator import Locator
from edge.model.manifest import RAIL, Manifest
from edge.survey import store
from edge.survey.mark import Mark
from edge.survey.pictures import HeatMapper
from edge.survey.recorder import Recorder, size_of
from edge.survey.schema import DATABASE, SurveyError, storable
from edge.survey.severity import Rule
from edge.survey.trip import Line
from edge.vision.scale import tile_from_rail_m
from edge.vision.tiler import Tiler
from engines.errors import brief

log = logging.getLogger(__name__)


class Plan(NamedTuple):
    folder: Path
    paths: Optional[Sequence[str]]  # None for a camera, which cannot be resumed
    manifest: Manifest
    rules: Dict[str, Rule]
    line: Line
    view_m: Optional[float]
    names: Dict[str, str]  # line, track and rail, as the operator gave them
    options: Dict[str, Any]  # everything else that shapes the result

    def meta(self) -> Dict[str, Any]:
        manifest = self.manifest
        settings = {
            "inputs": self.paths and [storable(os.path.abspath(path)) for path in self.paths],
            "model": {"name": manifest.name, "version": manifest.version, "classes": manifest.classes},
            "severity": {name: rule._asdict() for name, rule in self.rules.items()},
            "names": {key: storable(name) for key, name in self.names.items()},
            "options": {**self.options, "view_m": self.view_m},
            "tile_from_rail_m": tile_from_rail_m(manifest.tiling) if manifest.tiling.mode == RAIL else None,
        }
        return json.loads(json.dumps(settings))  # as it will read back


class Session:
    def __init__(
        self, plan: Plan, locator: Locator, heat_map: HeatMapper, on_saved: Callable[[int, Mark, str], None]
    ) -> None:
        self._plan, self._locator, self._heat_map, self._on_saved = plan, locator, heat_map, on_saved
        self._store: Optional[store.Store] = None
        self._recorder: Optional[Recorder] = None
        self._done: Set[str] = set()
        self._half_written = False
        self.already_complete = False
        self.had_unread_input = False  # before it was cut short
        with self._explained():
            if not store.is_free(plan.folder):
                self._take_up()
            elif plan.paths is not None:  # a camera's is made at its first frame, so a missing one leaves nothing
                self._create()

    def prepare(self, tiler: Tiler) -> None:
        """A resumed video needs the tiles and the rails' numbers that it had."""
        checkpoint = self._recorder and self._recorder.resume_at
        if checkpoint and checkpoint.place.time_s is not None and checkpoint.rails.seen:
            rails = checkpoint.rails
            tiler.carry_on({number: centre for number, centre, _ in rails.seen}, rails.side, rails.turned)

    def _create(self) -> Recorder:
        store.create(self._plan.folder, {**self._plan.meta(), "created": time.time(), "complete": False})
        log.info("Saving the survey in %s.", self._plan.folder)
        return self._record(store.Store(self._plan.folder, self._heat_map))

    def _record(self, opened: store.Store) -> Recorder:
        plan, self._store = self._plan, opened
        self._recorder = Recorder(opened, plan.rules, plan.line, plan.view_m, self._on_saved)
        return self._recorder

    def _take_up(self) -> None:
        folder = self._plan.folder
        if not (folder / DATABASE).is_file():
            raise SurveyError(f"{folder} exists and is not a survey. Choose another --out.")
        opened = store.Store(folder, self._heat_map)
        differing = [key for key, value in self._plan.meta().items() if opened.meta.get(key) != value]
        if self._plan.paths is None or differing:
            opened.close()
            made = f" It was made with other {' and '.join(differing)}." if differing else ""
            raise SurveyError(f"{folder} holds a survey, which is never overwritten.{made} Choose another --out.")
        if opened.meta["complete"]:
            opened.close()
            self.already_complete = True
            return
        self.had_unread_input = opened.has_gap((UNREADABLE, DAMAGED_VIDEO, CUT_SHORT))
        resume_at = self._record(opened).resume_at
        if resume_at:
            log.info("Resuming the survey in %s at frame %d of %s.", folder, resume_at.place.frame, resume_at.path)
            found = opened.find_source(resume_at.path)
            if found and found[1] != size_of(resume_at.path):
                opened.close()
                raise SurveyError(f"{resume_at.path} has changed since the survey was cut short. Choose another --out.")
            self._done = opened.paths_before(resume_at.place.source)
            self._locator.known_starts[resume_at.path] = resume_at.video_start

    def is_done(self, path: str) -> bool:
        """Inspected in full before the survey was cut short."""
        return storable(os.path.abspath(path)) in self._done

    def remaining(self, items: Iterable[Item], stop: threading.Event) -> Iterator[Item]:
        """Without the frames of the video that lie before the checkpoint."""
        checkpoint = self._recorder and self._recorder.resume_at
        for item in items:
            if (
                checkpoint
                and isinstance(item, Frame)
                and checkpoint.path in (item.source, os.path.abspath(item.source))
            ):
                if stop.is_set():
                    return
                if item.number < checkpoint.place.frame:
                    continue
                checkpoint = None
            yield item

    def add(self, result: Result, where: Geotag) -> None:
        with self._explained():
            (self._recorder or self._create()).add(result, where)

    def close(self, complete: bool) -> bool:
        """Returns whether there is a survey."""
        if self._recorder and self._store:
            with contextlib.closing(self._store), contextlib.closing(self._recorder):
                if not self._half_written:  # if it is, the last commit is the one to resume from
                    with self._explained():
                        self._recorder.finish(complete)
        return self._recorder is not None

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        self._half_written = True
        try:
            yield
        except BrokenPipeError:  # from telling of a finding: not the survey's fault
            raise
        except (OSError, sqlite3.Error) as error:
            remedy = "Check its disk and permissions; what was reported as saved is safe"
            raise SurveyError(f"Cannot write the survey {self._plan.folder} ({brief(error)}). {remedy}.") from error
        self._half_written = False
