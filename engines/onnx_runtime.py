"""This engine runs its network on ONNX Runtime."""

import time
from typing import Optional, Sequence

import numpy as np
import onnxruntime

from engines.base import FEATURE_MAP_NAME, FEATURES_NAME, INPUT_NAME, Cut, Engine, Extraction, usable_cores
from engines.errors import EngineError, brief
from engines.patch import Region
from engines.picture import Picture
from engines.preprocess import InputSpec, cut_tiles, normalise

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_FATAL_ONLY = 4
_PIXELS_PER_RUN = 8 * 96 * 96  # more would no longer fit the cache


def has_cuda_provider() -> bool:
    return _PROVIDERS["cuda"] in onnxruntime.get_available_providers()


def open_session(graph: bytes, device: str = "cpu") -> onnxruntime.InferenceSession:
    """Load a graph on that device alone. Raise EngineError if that fails."""
    options = onnxruntime.SessionOptions()
    # A frame per core beats several cores per frame: these trunks are too small to split well.
    options.intra_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY  # every error also arrives as an exception
    try:
        session = onnxruntime.InferenceSession(graph, options, providers=[_PROVIDERS[device]])
    except Exception as error:  # its error types share no narrower base
        raise EngineError(f"ONNX Runtime cannot load the trunk: {brief(error)}") from error
    session.disable_fallback()
    if session.get_providers()[0] != _PROVIDERS[device]:
        raise EngineError("ONNX Runtime could not start CUDA. Install the CUDA and cuDNN that it was built for")
    return session


class OnnxRuntimeEngine(Engine):
    """This engine preprocesses on the CPU and runs one session, which its worker threads share."""

    def __init__(self, graph: bytes, spec: InputSpec, precision: str, device: str = "cpu") -> None:
        self.backend = "onnxruntime-" + device
        self.precision = precision
        self.workers = usable_cores()
        self._spec = spec
        self._session = open_session(graph, device)

    def extract(self, picture: Picture, regions: Sequence[Region]) -> Extraction:
        return self.extract_all([Cut(picture, regions)])

    def extract_all(self, cuts: Sequence[Cut]) -> Extraction:
        start = time.perf_counter()
        parts = [cut_tiles(picture, regions, self._spec) for picture, regions in cuts]
        tiles = parts[0] if len(parts) == 1 else np.concatenate(parts)
        cut = time.perf_counter()
        features = self._of_strips(tiles, list(map(len, parts))) if self._spec.is_strip else self.features(tiles)
        return Extraction(features, tiles, cut - start, time.perf_counter() - cut)

    def features(self, tiles: np.ndarray) -> np.ndarray:
        """Return the features of tiles, or of strips, that are already cut."""
        most = max(1, _PIXELS_PER_RUN // (tiles.shape[1] * tiles.shape[2]))
        if len(tiles) <= most:
            return self._run(FEATURES_NAME, tiles)
        return np.concatenate([self._run(FEATURES_NAME, tiles[at : at + most]) for at in range(0, len(tiles), most)])

    def _of_strips(self, tiles: np.ndarray, lengths: Sequence[int]) -> np.ndarray:
        """Join each cut's tiles end to end, and run each such strip alone.

        Sums round differently in a batch, so a video's verdicts would depend on how its frames happened to be grouped.
        """
        if len(tiles) == len(lengths):  # close-ups of one tile each gain too much from a batch
            return self.features(tiles)
        strips = np.split(tiles, np.cumsum(lengths[:-1])) if len(lengths) > 1 else [tiles]
        outputs = [self._run(FEATURES_NAME, strip.reshape(1, -1, *tiles.shape[2:])) for strip in strips]
        return outputs[0] if len(outputs) == 1 else np.concatenate(outputs)

    def feature_map(self, tile: Picture) -> Optional[np.ndarray]:
        if all(output.name != FEATURE_MAP_NAME for output in self._session.get_outputs()):
            return None
        return self._run(FEATURE_MAP_NAME, cut_tiles(tile, [tile.whole], self._spec))[0]

    def _run(self, output: str, tiles: np.ndarray) -> np.ndarray:
        try:
            return self._session.run([output], {INPUT_NAME: normalise(tiles, self._spec)})[0]
        except Exception as error:
            raise EngineError(f"ONNX Runtime failed to run the trunk: {brief(error)}") from error
