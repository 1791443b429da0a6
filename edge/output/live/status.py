"""This module tells how an inspection is going. The main thread only counts; whoever watches does the rest."""

import collections
import shutil
import time
from pathlib import Path
from typing import Any, Deque, Dict, Optional, Tuple

from edge.core.records import Finding
from edge.core.result import Result
from edge.core.sink import Sink
from edge.core.verdict import FINDING, OUTCOMES
from edge.model.manifest import Manifest
from edge.model.quality import measure
from engines.patch import Patch
from engines.preprocess import cut_tiles

STALE_S = 2.0
_FPS_FRAMES, _LAST_FINDINGS = 64, 8


class Status(Sink):
    """Counts an inspection's results. Any thread may read it."""

    def __init__(self, manifest: Manifest, survey: Optional[Path]) -> None:
        self.manifest, self._survey = manifest, survey
        self.latest: Optional[Result] = None
        self.frames = dict.fromkeys(OUTCOMES, 0)
        self.findings = dict.fromkeys(manifest.class_names, 0)
        self.dropped = 0
        self.last_findings: Tuple[Dict[str, Any], ...] = ()
        self._times: Deque[float] = collections.deque(maxlen=_FPS_FRAMES)
        self._start = time.monotonic()

    def add(self, result: Result) -> None:
        frame, verdict, before = result.frame, result.verdict, self.latest and self.latest.verdict
        self.latest = result
        self.frames[verdict.outcome] += 1
        self.dropped += frame.dropped
        if not frame.error:
            self._times.append(time.monotonic())
        is_news = frame.time_s is None or not before or before[:2] != verdict[:2]
        if self._survey is None and verdict.outcome == FINDING and is_news:
            self._found(verdict.label or "", verdict.confidence, f"frame {frame.number}")

    def finding_saved(self, finding: Finding) -> None:
        place = finding.chainage or f"frame {finding.shown_frame}"
        self._found(finding.label, finding.confidence, f"no. {finding.id}, {place}")

    def _found(self, label: str, confidence: float, where: str) -> None:
        self.findings[label] += 1
        newest = {"class": label, "confidence": round(confidence, 2), "where": where}
        self.last_findings = (newest, *self.last_findings[: _LAST_FINDINGS - 1])

    def health(self) -> Dict[str, Any]:
        times, now = self._times.copy(), time.monotonic()
        silent_s = now - (times[-1] if times else self._start)
        fix = self.latest.geotag.fix if self.latest and silent_s < STALE_S else None
        disk = self._survey if self._survey and self._survey.exists() else None
        return {
            "model": self.manifest.name,
            "fps": round((len(times) - 1) / max(now - times[0], 1e-3), 1) if times and silent_s < STALE_S else 0.0,
            "seconds_since_frame": round(silent_s, 1),
            "frames": dict(self.frames),
            "dropped": self.dropped,
            "findings": sum(self.findings.values()),
            "fix": fix and {"latitude": fix.latitude, "longitude": fix.longitude, "quality": fix.quality},
            "disk_free_bytes": disk and shutil.disk_usage(str(disk)).free,
        }

    def aim(self, result: Result) -> Optional[Dict[str, Any]]:
        """Returns focus as a multiple of the least that the model accepts, and exposure as a share of white."""
        picture, tiles, limits = result.frame.picture, result.verdict.tiles, self.manifest.thresholds.quality
        if picture is None:
            return None
        patch = tiles[len(tiles) // 2].patch if tiles else Patch.of(picture.whole)
        brightness, sharpness, _ = measure(cut_tiles(picture, [patch], self.manifest.input))[0].tolist()
        return {
            "focus": round(sharpness / limits.sharpness, 1),
            "exposure": round(brightness / 255, 2),
            "exposure_flaw": limits.exposure_flaw(brightness),
        }
