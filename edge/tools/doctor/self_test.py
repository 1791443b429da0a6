"""The self-test compares every engine that this machine can build with the bundle's reference."""

import contextlib
import time
from typing import Any, Dict, Iterator, List, Optional

import numpy as np

from calibration.gates import feature_error, feature_gate, probability_gate
from edge.model.backends import Candidate, candidates, reference_features, start_trunk
from edge.model.bundle import Bundle
from edge.model.heads.base import Head
from edge.tools.bench.memory import peak_rss_mb
from edge.tools.doctor.check import FAIL, OK, Check
from engines.base import Engine
from engines.errors import EngineError, UnsupportedPrecisionError
from engines.patch import Patch, Region
from engines.picture import Picture, Rect, YuvColour
from engines.preprocess import InputSpec, cut_tiles

_TIMED_FRAMES = 30
_RECTS = [Rect(0, 0, 384, 384), Rect(449, 1, 383, 719), Rect(1230, 680, 50, 40), Rect(600, 300, 40, 400)]
_SLANTED = Patch.centred((1100, 300), (0.6, 0.8), 384, 384)
_SEND = "Please send the self-test file to railedge's maintainers."


class SelfTest:
    """A self-test fills `record` as it runs. That holds only numbers and versions, so it is safe to send."""

    def __init__(self, bundle: Bundle, backend: Optional[str], precision: Optional[str]) -> None:
        self._bundle, self._candidates = bundle, candidates(bundle, backend, precision)
        manifest = bundle.manifest
        self.record: Dict[str, Any] = {
            "model": {"sha256": manifest.sha256[manifest.trunks["fp32"]], "input": manifest.input._asdict()},
            "engines": [],
        }

    def run(self) -> Iterator[Check]:
        forest, reference = self._bundle.head.fastest(), self._bundle.reference
        votes = forest.predict(self._bundle.head_rows(reference.features))
        if np.allclose(votes, reference.probabilities, rtol=0, atol=1e-5):
            yield Check("forest", OK, f"{forest.implementation}, with the reference's votes")
        else:
            yield Check("forest", FAIL, "the compiled forest votes differently", _SEND)
        for candidate in self._candidates:
            try:
                yield self._test(candidate, forest)
            except UnsupportedPrecisionError as error:
                yield Check(str(candidate), OK, f"not used: {error}")
            except EngineError as error:
                yield Check(str(candidate), FAIL, str(error), _SEND)
        self.record["peak_rss_mb"] = peak_rss_mb()

    def _test(self, candidate: Candidate, forest: Head) -> Check:
        start, reference = time.perf_counter(), self._bundle.reference
        with contextlib.closing(start_trunk(candidate, self._bundle)) as engine:
            opened_s = time.perf_counter() - start
            features = reference_features(engine, self._bundle)
            levels = _preprocessing_error(engine, self._bundle.manifest.input)
            milliseconds = {f"{tiles}_tile_ms": _frame_ms(engine, tiles) for tiles in (1, 4)}
        failure = feature_gate(reference.features, features, candidate.precision)
        error = None if features.shape != reference.features.shape else feature_error(reference.features, features)
        failure = failure or probability_gate(
            reference.probabilities, forest.predict(self._bundle.head_rows(features)), candidate.precision
        )
        if levels > 1:
            failure = f"preprocessing is off by {levels} grey levels"
        figures = {"open_s": opened_s, "feature_error": str(error), "preprocessing_error": levels, **milliseconds}
        self.record["engines"].append({"backend": candidate.backend, "precision": candidate.precision, **figures})
        if failure:
            return Check(str(candidate), FAIL, failure, _SEND)
        return Check(str(candidate), OK, f"features within {error:.1%}, {milliseconds['1_tile_ms']:.1f} ms a tile")


def _preprocessing_error(engine: Engine, spec: InputSpec) -> int:
    noise = np.random.RandomState(0).randint(0, 256, (720, 1280, 3)).astype(np.uint8)
    luma, chroma = noise[:, :, 0].copy(), noise[:360, :640, 1:].copy()
    pictures = Picture(noise), Picture(luma), Picture(luma, chroma, YuvColour("bt709"))
    worst = 0
    for picture in pictures:
        regions: List[Region] = [_SLANTED, *_RECTS]
        errors = np.abs(engine.extract(picture, regions).tiles.astype(int) - cut_tiles(picture, regions, spec))
        # OpenCV 4 places a slanted patch's taps to 1/32 of a pixel, so only their mean error says anything.
        worst = max(worst, int(errors[0].mean()), int(errors[1:].max()))
    return worst


def _frame_ms(engine: Engine, tiles: int) -> float:
    picture, times = Picture(np.zeros((384, 384), np.uint8)), []
    for _ in range(_TIMED_FRAMES):
        start = time.perf_counter()
        engine.extract(picture, [picture.whole] * tiles)
        times.append(time.perf_counter() - start)
    return 1000 * float(np.median(times))
