"""This module serves a survey for review."""

import contextlib
import logging
import threading
from typing import Optional

from edge.output.report.compare import Comparison
from edge.output.review.app import review_app
from edge.output.review.earlier import changes_by_item
from edge.output.settings import Address
from edge.output.web.browser import open_in_browser
from edge.output.web.server import Server
from edge.survey.reader import Survey

log = logging.getLogger(__name__)


def serve_review(survey: Survey, comparison: Optional[Comparison], address: Address, stop: threading.Event) -> None:
    """Serves the review page until `stop` is set."""
    app = review_app(survey, comparison.old, changes_by_item(comparison)) if comparison else review_app(survey)
    with contextlib.closing(Server(app, address, "Review")) as server:
        log.info("Each verdict is saved at once. Ctrl-C ends the review.")
        open_in_browser(server.private_url)
        while not stop.wait(0.2):
            pass
