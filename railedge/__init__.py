"""railedge finds track defects in camera pictures. This package is its Python API.

import railedge

result = railedge.survey("flight.mp4", out="north-up")
for finding in result.findings:
    print(finding.label, finding.severity, finding.chainage)
"""

from edge import __version__
from edge.core.records import Coverage, Finding, RailCoverage, Stretch
from edge.core.result import Result
from edge.core.sink import Sink
from edge.core.verdict import TileVerdict, Verdict
from edge.inspector import Inspector
from edge.runtime.api import open_survey, survey
from edge.survey.reader import Survey
from engines.errors import RailedgeError

__all__ = [
    "Coverage",
    "Finding",
    "Inspector",
    "RailCoverage",
    "RailedgeError",
    "Result",
    "Sink",
    "Stretch",
    "Survey",
    "TileVerdict",
    "Verdict",
    "__version__",
    "open_survey",
    "survey",
]
