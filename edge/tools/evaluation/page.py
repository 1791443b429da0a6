"""This module renders an evaluation as one HTML file."""

from typing import Any, Dict, List, Optional, Sequence, Tuple

import numpy as np

from calibration.uncertainty import roc
from edge.core.classes import DEFECT, HEALTHY
from edge.core.encode import data_url, jpeg, preview
from edge.core.tiling import RAIL
from edge.model.manifest import Manifest
from edge.output.web.pages import render
from edge.tools.evaluation.figures import as_arrays
from edge.tools.evaluation.predictions import Prediction, Predictions
from edge.vision.scale import tiles_per_km

_POINTS = 300
_PICTURE_SIDE = 512


def evaluation_page(data: str, report: Dict[str, Any], predictions: Predictions, manifest: Manifest) -> str:
    names = manifest.class_names
    truth, probabilities = as_arrays(predictions.scored, names)
    present = [(index, name) for index, name in enumerate(names) if 0 < (truth == index).sum() < len(truth)]
    defects, is_healthy = manifest.indexes_of(DEFECT), np.isin(truth, manifest.indexes_of(HEALTHY))
    alarms = {}
    for index, name in present:
        if index in defects and is_healthy.any():
            among = is_healthy | (truth == index)
            alarms[name] = _thinned(roc(~is_healthy[among], probabilities[among][:, defects].max(axis=1)))
    charts = {
        "roc": {name: _thinned(roc(truth == index, probabilities[:, index])) for index, name in present},
        "alarms": alarms,
        "history": manifest.about.get("history", []),
    }
    return render(
        "evaluation.html",
        data=data,
        report=report,
        manifest=manifest,
        charts=charts,
        mistakes=_gallery(predictions.mistakes),
        unusable=_gallery(predictions.unusable),
        per_km=tiles_per_km(manifest.tiling) if manifest.tiling.mode == RAIL else None,
    )


def _gallery(predictions: Sequence[Prediction]) -> List[Tuple[Prediction, Optional[str]]]:
    """An unusable picture is not brightened, since its darkness may be the very reason."""
    return [
        (each, each.picture and data_url((preview if each.tile.label else jpeg)(each.picture, _PICTURE_SIDE)))
        for each in predictions
    ]


def _thinned(curve: Dict[str, np.ndarray]) -> Dict[str, List[float]]:
    kept = np.unique(np.linspace(0, len(curve["recall"]) - 1, _POINTS).round().astype(int))
    return {key: values[kept].round(4).tolist() for key, values in curve.items()}
