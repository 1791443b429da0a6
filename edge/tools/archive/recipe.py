"""A recipe is a checksum of all that shapes a survey apart from its recording: the models and the settings."""

import hashlib
import json
from typing import Any

from edge.model.bundle import Bundle
from edge.runtime.settings import InspectionSettings
from edge.survey.sources import fingerprint
from edge.vision.network_files import NETWORKS
from engines.errors import RailedgeError

# These count by what they hold, so that an edited file is noticed and a moved one is not.
_FILES = ("source", "centreline", "severity")
_LEFT_OUT = ("folder", "bundle", "further_bundles")


def checksum(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


def recipe_of(settings: InspectionSettings) -> str:
    """Raises RailedgeError if a model, or a file that the settings name, cannot be read."""
    finder = [fingerprint(str(path)) for path in sorted(NETWORKS.glob("*.onnx"))]
    models = [Bundle(each).manifest.version for each in settings.model.bundles]
    return checksum([models, finder, _chosen(settings)])


def _chosen(value: Any, name: str = "") -> Any:
    """Leaves out each setting that has its default, so that a version with a further option judges nothing again."""
    if hasattr(value, "_field_defaults"):
        defaults = value._field_defaults
        return {
            field: _chosen(each, field)
            for field, each in value._asdict().items()
            if field not in _LEFT_OUT and (field not in defaults or each not in (defaults[field], []))
        }
    if name in _FILES and isinstance(value, str):
        content = fingerprint(value, whole=True)
        if content is None:
            raise RailedgeError(f"Cannot read the file {value}. Check the path and its permissions.")
        return content
    return value
