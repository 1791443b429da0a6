"""This module reads a survey's marks as findings and stretches, with their reviews."""

import functools
import json
import sqlite3
from pathlib import Path
from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Tuple

from edge.core.chainage import FORMS, KM_METRES, ChainageForm
from edge.core.classes import class_key
from edge.core.fastenings import FASTENERS
from edge.core.main_stream import MAIN_STREAM
from edge.core.records import NOT_INSPECTED, Finding, Stretch
from edge.core.text import storable
from edge.core.verdict import LOW_CONFIDENCE
from edge.input.position.locator import iso_time
from edge.survey import schema
from edge.survey.fastener_rules import raised_in_a_row
from edge.survey.mark import ALL_RAILS, FINDING, GAP, MAIN_TASK, UNCERTAIN, FramePosition, Mark
from edge.survey.pictures import is_stored
from edge.survey.progress import meta_of_stream
from edge.survey.reviews import REJECTED, REVIEWED_SEVERITY, Review, review_of
from edge.survey.severity import NO_ALARM, Rule, rule_for_review
from edge.survey.stored_tasks import StoredTask, stored_fastener_task, stored_tasks
from edge.survey.whole_frame import whole_frame_of
from edge.vision.scale import ESTIMATED, GIVEN, MEASURED

ADDED = "added"
# A scale this far above what the rail's width suggests comes from pictures that hardly moved while the positions did.
_WILDEST_SCALE = 20
_NEXT_TO_A_FINDING = f"""
SELECT 1 FROM marks WHERE leg = ? AND kind = '{FINDING}' AND label = ? AND reason = '' AND rail = ? AND task = ?
AND finish BETWEEN ? AND ? + 20 AND start <= ?"""
_CHANGED = "(SELECT kind, id FROM changes WHERE number BETWEEN ? AND ?) JOIN marks USING (kind, id)"


class StoredMark(NamedTuple):
    """This is a mark as the survey holds it."""

    id: int
    mark: Mark
    picture: Optional[str] = None
    merged_into: Optional[int] = None

    @property
    def name(self) -> str:
        return f"{self.mark.kind}-{self.id}"


class RecordReader:
    """Reads a survey's records from `database` for as long as it is used, and leaves closing that to the caller.

    Its scale, its trail and the progress in its `meta` are those of `camera`: by default, the first that gave a frame.
    """

    def __init__(self, database: sqlite3.Connection, folder: Path, camera: Optional[str] = None) -> None:
        self._database, self._folder = database, folder
        self.name = storable(folder.resolve().name)
        meta = schema.read_meta(database)
        plain = {"name": MAIN_STREAM, "rail": meta["names"]["rail"], "offset_m": 0.0}
        self.cameras: List[Dict[str, Any]] = meta.get("cameras") or [plain]
        self.camera_names: List[str] = [each["name"] for each in self.cameras]
        started = (name for name in self.camera_names if meta_of_stream(meta, name).get("tiles_in_view"))
        self.camera = camera or next(started, self.camera_names[0])
        number = self.camera_names.index(self.camera)
        self.given_rail: str = self.cameras[number]["rail"]
        self.camera_suffix = f"-{number + 1}" if number else ""  # keeps ids apart
        self._others: Dict[str, RecordReader] = {}
        self.meta = meta_of_stream(meta, self.camera)
        self.identity: str = self.meta["identity"]
        self.chainage_form = FORMS.get(self.meta.get("chainage_form", ""), KM_METRES)
        self.tile_m, self.scale_origin = self._scale()
        self.tasks = stored_tasks(self.meta)
        self._look_up = functools.lru_cache(maxsize=256)(self._first_value)

    def of_camera(self, name: str) -> "RecordReader":
        if name != self.camera and name not in self._others:
            self._others[name] = RecordReader(self._database, self._folder, name)
        return self._others.get(name, self)

    def camera_of(self, mark: Mark) -> str:
        if len(self.cameras) == 1:
            return self.camera
        return self._look_up("SELECT stream FROM sources WHERE id = ?", mark.first.source) or self.camera

    def _task_of(self, mark: Mark) -> StoredTask:
        """A task with no bundle of its own goes by the first task's model and rules."""
        if mark.task == FASTENERS:
            return stored_fastener_task(self.meta)
        return self.tasks.get(mark.task) or self.tasks[MAIN_TASK]._replace(name=mark.task)

    def all_marks(self) -> List[StoredMark]:
        return self._marks("marks", [])

    def changed_marks(self, first: int, last: int) -> List[StoredMark]:
        """Returns the marks whose latest change has a number in that range."""
        return self._marks(_CHANGED, [first, last])

    def findings_numbered(self, numbers: Sequence[int]) -> List[Finding]:
        stored = self._marks("marks WHERE kind = ? AND id BETWEEN ? AND ?", [FINDING, min(numbers), max(numbers)])
        return [self.finding(each) for each in stored]

    def _marks(self, selection: str, values: Sequence[Any]) -> List[StoredMark]:
        rows = self._database.execute(f"SELECT marks.* FROM {selection} ORDER BY marks.kind, marks.id", values)
        return [StoredMark(row["id"], schema.mark_from_row(row), row["picture"], row["merged_into"]) for row in rows]

    def trail(self) -> List[FramePosition]:
        """Returns the frames of the trail in order, with the last frame that was saved."""
        query = "SELECT * FROM trail WHERE source IN (SELECT id FROM sources WHERE stream = ?) ORDER BY source, frame"
        trail = [FramePosition(*row) for row in self._database.execute(query, [self.camera])]
        reached = self.position_in_meta("reached")
        return [*trail, reached] if reached and (not trail or trail[-1].order < reached.order) else trail

    def position_in_meta(self, key: str) -> Optional[FramePosition]:
        return FramePosition(**self.meta[key]) if self.meta.get(key) else None

    def _scale(self) -> Tuple[Optional[float], str]:
        view_m, tiles = self.meta["options"]["view_m"], self.meta.get("tiles_in_view")
        measured, estimated = self.meta.get("tile_m"), self.meta["tile_from_rail_m"]
        if view_m and tiles:
            return view_m / tiles, GIVEN
        return (measured, MEASURED) if self.has_scale_from_motion else (estimated, ESTIMATED)

    @property
    def has_scale_from_motion(self) -> bool:
        """Tells whether the pictures were seen to move with the positions, at a scale that a rail can have."""
        measured, estimated = self.meta.get("tile_m"), self.meta["tile_from_rail_m"]
        return measured is not None and measured <= _WILDEST_SCALE * (estimated or measured)

    def review(self, stored: StoredMark) -> Review:
        return review_of(self._database, (stored.mark.kind, stored.id))

    def was_ever_reviewed(self, stored: StoredMark) -> bool:
        query = "SELECT 1 FROM reviews WHERE kind = ? AND id = ?"
        return bool(self._first_value(query, stored.mark.kind, stored.id))

    def is_finding(self, stored: StoredMark) -> bool:
        """Tells whether it is the model's finding, or a defect that a reviewer saw where the model did not."""
        if stored.mark.kind == FINDING:
            return True
        review = self.review(stored) if stored.picture else Review()
        return bool(review.label) and self._rule(stored.mark, review).severity != NO_ALARM

    def is_fringe(self, mark: Mark) -> bool:
        """Tells whether it is a little doubt at the edge of a finding, which is not reported by itself."""
        if mark.kind != UNCERTAIN or mark.reason != LOW_CONFIDENCE or not mark.extent:
            return False
        leg, start, end = mark.extent
        alarming = (name for name, rule in self._task_of(mark).rules.items() if rule.can_alarm)
        beside = (
            self._first_value(_NEXT_TO_A_FINDING, leg, name, mark.rail, mark.task, start, end, end) for name in alarming
        )
        return end - start <= 1 and any(beside)

    def _rule(self, mark: Mark, review: Review) -> Rule:
        if review.verdict == REJECTED:
            return Rule(NO_ALARM)
        rules = self._task_of(mark).rules
        models = rules.get(mark.label, Rule(NO_ALARM))
        rule = (rule_for_review(review.label, rules, models.at_size(mark)) if review.label else models).at_size(mark)
        chosen = review.label and self.meta.get(REVIEWED_SEVERITY, {}).get(class_key(review.label))
        return raised_in_a_row(Rule(chosen, rule.code) if chosen else rule, mark)

    def _first_value(self, query: str, *values: Any) -> Any:
        rows = self._database.execute(query, values).fetchmany(1)
        return rows[0][0] if rows else None

    def source_path(self, source: int) -> str:
        return self._look_up("SELECT path FROM sources WHERE id = ?", source)

    def rail_names(self, source: int, leg: Optional[int] = None) -> Dict[int, str]:
        """A leg has the names of its own direction, unless a further rail came into view only after it."""
        of_leg = json.loads(self._look_up("SELECT rail_names FROM legs WHERE leg = ?", leg) or "{}")
        of_source = json.loads(self._look_up("SELECT rail_names FROM sources WHERE id = ?", source) or "{}")
        return {int(number): name for number, name in max(of_leg, of_source, key=len).items()}

    def rail_name(self, mark: Mark) -> str:
        """A head that is too narrow to judge has no name, but its fastenings take the one that the camera was given."""
        names = self.rail_names(mark.first.source, mark.extent.leg if mark.extent else None)
        return names.get(ALL_RAILS if len(names) == 1 and mark.task == FASTENERS else mark.rail, "")

    def _existing(self, picture: Optional[str]) -> Optional[str]:
        return picture if picture and is_stored(self._folder, picture) else None

    def _common(self, mark: Mark, picture: Optional[str]) -> Dict[str, Any]:
        first, last = mark.first, mark.last
        last_of_source = "SELECT max(frame) FROM trail WHERE source = ?"
        return {
            "line": self.meta["names"]["line"],
            "track": self.meta["names"]["track"],
            "rail": self.rail_name(mark),
            "camera": self.camera_of(mark),
            "task": self._task_of(mark).name,
            "source": self.source_path(first.source),
            "first_frame": first.frame,
            "last_frame": last.frame if last.source == first.source else self._look_up(last_of_source, first.source),
            "picture": self._existing(picture),
        }

    def length_m(self, mark: Mark) -> Optional[float]:
        """Returns the length of a mark as the pictures measure it."""
        tile_m = self.of_camera(self.camera_of(mark)).tile_m
        return round((mark.extent.end - mark.extent.start) * tile_m, 2) if mark.extent and tile_m else None

    def finding(self, stored: StoredMark, merged_ids: Sequence[int] = ()) -> Finding:
        """Takes any mark with a picture, since a reviewer may make a finding of it."""
        mark, review = stored.mark, self.review(stored)
        rule, is_in_first_source = self._rule(mark, review), mark.best.source == mark.first.source
        number = stored.id if mark.kind == FINDING else stored.name
        return Finding(
            id=number,
            uid=f"{self.identity}-{number}",
            label=UNCERTAIN if mark.kind == UNCERTAIN else mark.label,
            severity=rule.severity,
            code=rule.code,
            confidence=round(mark.confidence, 3),
            position_quality=mark.best.quality,
            length_m=self.length_m(mark),
            best_frame=mark.best.frame if is_in_first_source else None,
            frames=mark.frames,
            time_s=_rounded((mark.best if is_in_first_source else mark.first).time_s, 3),
            continues_in=None if mark.last.source == mark.first.source else self.source_path(mark.last.source),
            merged_ids=" ".join(map(str, sorted(merged_ids))),
            model=self._task_of(mark).model,
            survey=self.name,
            review=ADDED if mark.kind != FINDING and self.is_finding(stored) else review.verdict,
            reviewed_class=review.label,
            note=review.note,
            heat_map=self._existing(stored.picture and schema.heat_map_of(stored.picture)),
            whole_frame=self._existing(stored.picture and whole_frame_of(stored.picture)),
            length_mm=_rounded(mark.length_mm, 1),
            width_mm=_rounded(mark.width_mm, 1),
            offset_mm=_rounded(mark.offset_mm, 1),
            outline=" ".join(f"{x:.3f},{y:.3f}" for x, y in mark.outline),
            **_place_columns(mark.best, self.chainage_form),
            **self._common(mark, stored.picture),
        )

    def stretch(self, name: str, mark: Mark, length_m: Optional[float], picture: Optional[str]) -> Stretch:
        return Stretch(
            id=name,
            kind=NOT_INSPECTED if mark.kind == GAP else mark.kind,
            reason=mark.reason,
            length_m=_rounded(length_m, 2),
            time_s=_rounded(mark.first.time_s, 3),
            end_time_s=_rounded(mark.last.time_s, 3),
            **_place_columns(mark.first, self.chainage_form),
            **_place_columns(mark.last, self.chainage_form, "end_"),
            **self._common(mark, picture),
        )


def _place_columns(position: FramePosition, form: ChainageForm, prefix: str = "") -> Dict[str, Any]:
    return {
        f"{prefix}latitude": _rounded(position.latitude, 8),
        f"{prefix}longitude": _rounded(position.longitude, 8),
        f"{prefix}chainage": None if position.chainage is None else form.format(position.chainage),
        f"{prefix}chainage_m": _rounded(position.chainage, 2),
        f"{prefix}utc": None if position.utc is None else iso_time(position.utc),
    }


def _rounded(value: Optional[float], digits: int) -> Optional[float]:
    return None if value is None else round(value, digits) + 0  # never -0.0
