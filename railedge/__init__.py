"""railedge finds track defects in camera pictures. This package is its Python API.

import railedge

result = railedge.survey("flight.mp4", out="north-up")
for finding in result.findings:
    print(finding.label, finding.severity, finding.chainage)
"""

from edge import __version__
from edge.core.records import Coverage, Finding, RailCoverage, Stretch, TaskCoverage
from edge.core.result import Result
from edge.core.sink import Sink
from edge.core.verdict import TileVerdict, Verdict
from edge.inspector import Inspector
from edge.runtime.api import Camera, Recordings, open_survey, survey
from edge.survey.reader import Survey
from engines.errors import RailedgeError

__all__ = [
    "Camera",
    "Coverage",
    "Finding",
    "Inspector",
    "RailCoverage",
    "RailedgeError",
    "Recordings",
    "Result",
    "Sink",
    "Stretch",
    "Survey",
    "TaskCoverage",
    "TileVerdict",
    "Verdict",
    "__version__",
    "open_survey",
    "survey",
]
