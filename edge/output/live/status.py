"""This module tells how an inspection is going. The main thread only counts; whoever watches does the rest."""

import collections
import shutil
import time
from pathlib import Path
from typing import Any, Deque, Dict, List, Optional, Sequence, Tuple

from edge.core.records import Finding
from edge.core.result import Result
from edge.core.sink import Sink
from edge.core.verdict import OUTCOMES, Verdict
from edge.model.manifest import Manifest
from edge.output.live.findings import Row, Sightings, SurveyWatch

STALE_S = 2.0
_OF_A_CAMERA = ("fps", "seconds_since_frame", "frames", "dropped")
_RECENT_FRAMES, _RECENT_S = 64, 1.5


class Status(Sink):
    """Counts an inspection's results. Any thread may read it. With several `cameras`, each has a status too."""

    def __init__(self, manifest: Manifest, survey: Optional[Path], cameras: Sequence[str] = ()) -> None:
        self.manifest, self.survey = manifest, SurveyWatch(survey) if survey else None
        self.cameras = {name: Status(manifest, None) for name in cameras if len(cameras) > 1}
        for camera in self.cameras.values():
            camera.survey = self.survey
        self.latest: Optional[Result] = None
        self.frames = dict.fromkeys(OUTCOMES, 0)
        self.findings = dict.fromkeys(manifest.class_names, 0)
        self.dropped = 0
        self._sightings = Sightings()
        self._recent: Deque[Tuple[float, Verdict]] = collections.deque(maxlen=_RECENT_FRAMES)
        self._start = time.monotonic()

    def add(self, result: Result) -> None:
        if not result.frame.error:
            self._recent.append((time.monotonic(), result.verdict))
        self.latest = result
        if self.cameras:
            self.cameras[result.stream].add(result)
        self.frames[result.verdict.outcome] += 1
        self.dropped += result.frame.dropped
        for label in () if self.survey else self._sightings.add(result):
            self._count(label)

    def finding_saved(self, finding: Finding) -> None:
        self._count(finding.label)

    def _count(self, label: str) -> None:
        self.findings = {**self.findings, label: self.findings.get(label, 0) + 1}  # another thread may be reading it

    def finish(self, complete: bool) -> None:
        if self.survey:
            self.survey.stop()

    def rows(self) -> Sequence[Row]:
        """Returns what was found, the newest first."""
        return self.survey.read().rows if self.survey else self._sightings.rows()

    def recent_verdicts(self) -> List[Verdict]:
        recent = self._recent.copy()
        return [verdict for judged_at, verdict in recent if recent[-1][0] - judged_at <= _RECENT_S]

    def health(self) -> Dict[str, Any]:
        times, now = [judged_at for judged_at, _ in self._recent.copy()], time.monotonic()
        silent_s = now - (times[-1] if times else self._start)
        fix = self.latest.geotag.fix if self.latest and silent_s < STALE_S else None
        disk = self.survey.folder if self.survey and self.survey.folder.exists() else None
        cameras = {name: each.health() for name, each in self.cameras.items()}
        return {
            **(
                {"cameras": {name: {key: each[key] for key in _OF_A_CAMERA} for name, each in cameras.items()}}
                if cameras
                else {}
            ),
            "model": self.manifest.name,
            "fps": round((len(times) - 1) / max(now - times[0], 1e-3), 1) if times and silent_s < STALE_S else 0.0,
            "seconds_since_frame": round(silent_s, 1),
            "frames": dict(self.frames),
            "dropped": self.dropped,
            "findings": sum(self.findings.values()),
            "fix": fix and {"latitude": fix.latitude, "longitude": fix.longitude, "quality": fix.quality},
            "disk_free_bytes": disk and shutil.disk_usage(str(disk)).free,
        }
