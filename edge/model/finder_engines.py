"""This module opens the rail finder's networks on the device that runs a bundle's trunk."""

import functools
import logging
from typing import Optional

from calibration.gates import feature_gate
from edge.model.backends import features_of_tiles, start_engine
from edge.vision.finder import RailFinder
from edge.vision.network_files import StoredNetwork
from edge.vision.network_shapes import NetworkShape
from engines.base import Engine
from engines.errors import EngineError, brief

log = logging.getLogger(__name__)


def open_finder(beside: Optional[Engine] = None) -> RailFinder:
    """Open the finder on the GPU of a TensorRT engine, which then closes it, or else on the CPU."""
    return RailFinder(functools.partial(_open_gated, beside if beside and beside.backend == "tensorrt" else None))


def _open_gated(beside: Optional[Engine], shape: NetworkShape) -> Engine:
    network = StoredNetwork.load(shape)
    precisions = ["fp16", "fp32"] if beside and beside.precision != "fp32" else ["fp32"]
    for precision in precisions:
        try:
            engine = start_engine("tensorrt" if beside else "cpu", precision, network.graph, shape.input, beside)
            outputs = features_of_tiles(engine, network.reference_tiles, shape.input)
            failure = feature_gate(network.reference_outputs, outputs, precision)
        except EngineError as error:
            failure = brief(error)
        if failure is None:
            return engine
        if precision != precisions[-1]:
            log.warning(
                "Not using %s for the rail finder's %s network: %s. Trying fp32.", precision, shape.name, failure
            )
    raise EngineError(f"Cannot run the rail finder's {shape.name} network: {failure}. Run edge-doctor.")
