"""This module reads a whole survey into memory."""

import collections
import contextlib
import sqlite3
from pathlib import Path
from typing import Any, Dict, Iterator, List, Optional, Sequence, Tuple

from edge.core.classes import TrackClass
from edge.core.frame import UNREAD_REASONS
from edge.core.records import Coverage, Finding, Stretch, TaskCoverage
from edge.survey.cameras import CameraAccount, chainage_apart_m
from edge.survey.coverage import measure_coverage
from edge.survey.database import SurveyError, connect, take_lock
from edge.survey.fastening_coverage import CameraFastenings, fasteners_summary, fastenings_by_camera
from edge.survey.fastenings import read_fastenings
from edge.survey.looked_for import caveats, looked_for, not_looked_for
from edge.survey.mark import FINDING, GAP, Mark
from edge.survey.record_reader import RecordReader, StoredMark
from edge.survey.reviews import REJECTED
from engines.errors import brief

COMPLETE, PARTLY_UNREAD, CUT_SHORT, RECORDING = "complete", "partly unread", "cut short", "still recording"
_CHAINAGES_AGREE_M = 5.0


class Survey:
    """This is a survey as it was at the moment of opening. It keeps no file open, and opening it changes none.

    `findings` lists every finding, with those that a reviewer rejected; `stretches` lists the rail that is uncertain or
    was not inspected; and `coverage` has the totals in metres. `state` is `complete`, `partly unread`, `cut short` or
    `still recording`. `fastenings` lists the place and the state of each fastening that was counted. `cameras` has
    the name, the rail and the offset of each camera, and `tasks` says what each task looked at.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.findings: List[Finding] = []
        self.items: List[Dict[str, Any]] = []  # all that can be reviewed
        try:
            with contextlib.closing(connect(folder)) as database:
                database.execute("BEGIN")  # one moment's view of a survey that may be growing
                reader = RecordReader(database, folder)
                self.name, self.meta, self.identity = reader.name, reader.meta, reader.identity
                self.tile_m, self.scale_origin = reader.tile_m, reader.scale_origin
                self.cameras = [{key: each[key] for key in ("name", "rail", "offset_m")} for each in reader.cameras]
                self._counts = _counts(reader)
                self.chainage_form = reader.chainage_form
                self.fastenings = read_fastenings(database)
                stored = reader.all_marks()
                self.state = state_of(reader, stored, folder)
                self.account = measure_coverage(reader, stored, self.state == CUT_SHORT)
                self.marks: Dict[str, Mark] = dict(self.account.marks)  # by a finding's `uid` or a stretch's `id`
                self._read_findings(reader, stored)
        except (sqlite3.Error, ValueError, KeyError, TypeError) as error:
            raise SurveyError(f"The survey {folder} is damaged ({brief(error)}). Copy it again.") from error
        self.coverage: Coverage = self.account.totals
        self.tasks: List[TaskCoverage] = self.account.tasks
        self.trail = sorted((frame for each in self.account.cameras for frame in each.trail), key=lambda f: f.order)
        self._cameras_by_source = {frame.source: each for each in self.account.cameras for frame in each.trail}
        self.stretches: List[Stretch] = self.account.stretches
        self.unrejected = [finding for finding in self.findings if finding.review != REJECTED]
        self._camera_fastenings: Optional[List[CameraFastenings]] = None

    def __repr__(self) -> str:
        return f"<Survey {self.name}: {self.state}, {len(self.findings)} findings>"

    def _read_findings(self, reader: RecordReader, stored: Sequence[StoredMark]) -> None:
        merged: Dict[Tuple[str, int], List[int]] = collections.defaultdict(list)
        for each in reversed(stored):  # a mark is only ever merged into an older one
            if each.merged_into:
                merged[each.mark.kind, each.merged_into] += [each.id, *merged.pop((each.mark.kind, each.id), [])]
        for each in stored:
            mark = each.mark
            if each.merged_into or not (mark.kind == FINDING or each.picture) or reader.is_fringe(mark):
                continue
            finding = reader.finding(each, merged.get((mark.kind, each.id), []))
            if reader.is_finding(each):
                self.findings.append(finding)
                self.marks[finding.uid] = mark
            key = {"kind": mark.kind, "number": each.id, "source_number": mark.best.source, "frame": mark.best.frame}
            self.items.append(
                {**finding.to_json(), **key, "review": reader.review(each).verdict, "reason": mark.reason}
            )

    def camera_of(self, mark: Mark) -> CameraAccount:
        """Returns the account of the camera that saw the mark, which has that camera's scale."""
        return self._cameras_by_source.get(mark.first.source, self.account.cameras[0])

    def camera_fastenings(self) -> List[CameraFastenings]:
        """Returns each camera's fastenings, and where it saw them. That is worked out when it is first asked for."""
        if self._camera_fastenings is None:
            self._camera_fastenings = list(fastenings_by_camera(self.fastenings, self.account.cameras))
        return self._camera_fastenings

    @property
    def classes(self) -> List[TrackClass]:
        """Lists the classes of all its tasks, each once."""
        return list({each.name: each for task in self.tasks for each in task.classes}.values())

    @property
    def frames_without_position(self) -> Optional[int]:
        """Gives their number, or None for a survey of format 1 or 2 with some positions, which did not count them."""
        counts = self._counts
        if "gaps_only_until" in self.meta:
            return None if any(frame.point for frame in self.trail) else counts.get("frames", 0)
        return counts.get("without_position", 0)

    def warnings(self) -> Iterator[str]:
        """Yields a sentence for places that failed, for lengths that are assumed, and for what could raise no alarm."""
        if "gaps_only_until" in self.meta and self.coverage.inspected_m:
            yield (
                "An earlier version began this survey, and recorded only its gaps. A short freeze or a hidden rail may "
                "count as inspected. To be sure, inspect the video again."
            )
        yield from caveats(self.stretches, self.marks, self.coverage, bool(self.meta.get("jointed")))
        options = self.meta["options"]
        has_position = any(frame.point for frame in self.trail)
        if self.trail and options["positions"] and not has_position:
            yield f"No frame got a position from {options['positions']}. Check that its times cover the recording."
        if self.trail and options["centreline"] and all(frame.chainage is None for frame in self.trail):
            remedy = "Check that it is this line, with the latitude first" if has_position else "It needs positions"
            yield f"No frame lies on the centreline {options['centreline']}, so none has a chainage. {remedy}."
        apart_m = chainage_apart_m(self.account.cameras) if len(self.cameras) > 1 else 0.0
        if apart_m > _CHAINAGES_AGREE_M:
            yield (
                f"The cameras' chainages of one place differ by {apart_m:.0f} m, since they began at different places. "
                "Inspect again with a --centreline."
            )

    def summary(self) -> Dict[str, Any]:
        """Returns what `edge-report --json` prints."""
        counts, tiles = self._counts, self.meta.get("tiles_in_view")
        lengths: Dict[Tuple[bool, str, str, str, str], List[Optional[float]]] = collections.defaultdict(list)
        for each in self.stretches:
            lengths[each.task != self.tasks[0].task, each.task, each.camera, each.kind, each.reason].append(
                each.length_m
            )
        found = collections.Counter((each.final_label, each.severity) for each in self.unrejected)
        return {
            "survey": self.name,
            "state": self.state,
            **self.meta["names"],
            "model": self.meta["model"]["name"],
            "cameras": self.cameras,
            "tasks": [each.to_json() for each in self.tasks],
            "frames": counts.get("frames", 0),
            "dropped": counts.get("dropped", 0),
            "frames_without_position": self.frames_without_position,
            "length_m": self.coverage.track_m,
            "coverage": self.coverage.to_json(),
            "fasteners": fasteners_summary(self.camera_fastenings()),
            "fps": counts["video_frames"] / counts["video_s"] if counts.get("video_s") else None,
            "view_m": tiles and self.tile_m and tiles * self.tile_m,
            "scale": self.scale_origin,
            "findings": [{"class": name, "severity": severity, "count": n} for (name, severity), n in found.items()],
            "rejected": len(self.findings) - len(self.unrejected),
            "stretches": [
                {
                    "kind": kind,
                    "reason": reason,
                    "camera": camera,
                    "task": task,
                    "count": len(all_m),
                    "length_m": None if None in all_m else round(sum(filter(None, all_m)), 2),
                }
                for (_, task, camera, kind, reason), all_m in sorted(lengths.items())
            ],
            "jointed": self.meta.get("jointed"),
            "looked_for": looked_for(self.tasks),
            "not_looked_for": list(not_looked_for(self.stretches, self.marks)),
            "warnings": list(self.warnings()),
        }


def _counts(reader: RecordReader) -> Dict[str, Any]:
    """Returns the frame counts of all cameras together."""
    counts = [reader.of_camera(name).meta.get("counts", {}) for name in reader.camera_names]
    return {key: sum(each.get(key, 0) for each in counts) for key in set().union(*counts)}


def state_of(reader: RecordReader, stored: Sequence[StoredMark], folder: Path) -> str:
    if not reader.meta["complete"]:
        return RECORDING if _is_locked(folder) else CUT_SHORT
    is_unread = any(each.mark.kind == GAP and each.mark.reason in UNREAD_REASONS for each in stored)
    return PARTLY_UNREAD if is_unread else COMPLETE


def _is_locked(folder: Path) -> bool:
    try:
        lock = take_lock(folder)
    except sqlite3.Error:  # on read-only media nobody is writing
        return False
    if lock:
        lock.close()
    return lock is None
