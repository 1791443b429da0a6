"""The choice of engine: the fastest that works here and reproduces the bundle's reference tiles."""

import logging
from typing import Optional

import numpy as np

from calibration.gates import feature_gate, probability_gate
from edge.forest.predictors import Forest
from edge.model.bundle import Bundle, BundleError
from engines.base import Engine
from engines.errors import EngineError
from engines.onnx_runtime import OnnxRuntimeEngine
from engines.preprocess import tile_picture

log = logging.getLogger(__name__)


def reference_failure(engine: Engine, bundle: Bundle, forest: Forest) -> Optional[str]:
    pictures = [tile_picture(tile, bundle.manifest.input) for tile in bundle.reference.tiles]
    features = np.concatenate([engine.extract(picture, [picture.whole]).features for picture in pictures])
    return feature_gate(bundle.reference.features, features, engine.precision) or probability_gate(
        bundle.reference.probabilities, forest.predict(features), engine.precision
    )


def open_engine(bundle: Bundle, forest: Forest, precision: Optional[str] = None) -> Engine:
    """A precision that fails gives way to the next higher one, unless it was asked for by name."""
    precisions = [each for each in ("int8", "fp32") if each in bundle.manifest.trunks and precision in (None, each)]
    if not precisions:
        raise BundleError(f"The bundle {bundle.folder} has no {precision} trunk. Leave out the precision.")
    for each in precisions:
        try:
            engine = OnnxRuntimeEngine(bundle.trunk(each), bundle.manifest.input, each)
            failure = reference_failure(engine, bundle, forest)
        except EngineError as error:
            failure = str(error)
        if failure is None:
            return engine
        if each != precisions[-1]:
            log.warning("Not using the %s trunk: %s. Trying a higher precision.", each, failure)
    raise BundleError(f"The trunk in {bundle.folder} does not work here: {failure}. Export the bundle again.")
