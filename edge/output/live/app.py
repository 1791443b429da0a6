"""This module serves the live page. It works only when asked, and no more often for many viewers than for one."""

import json
import threading
import time
from typing import Any, Dict

import flask

from edge.core.encode import data_url, jpeg
from edge.output.live.aim import measure_aim
from edge.output.live.answer import Answer, answer, worst_answer
from edge.output.live.draw import with_verdicts
from edge.output.live.findings import MOST_LISTED
from edge.output.live.metrics import CONTENT_TYPE, metrics_text
from edge.output.live.status import STALE_S, Status
from edge.output.web.pages import render
from edge.survey.severity import NO_ALARM
from engines.picture import Picture

REFRESH_S = 0.2
_LONGEST, _QUALITY = 640, 70


def live_app(status: Status) -> flask.Flask:
    app, drawing = flask.Flask(__name__, static_folder=None), threading.Lock()
    drawn_at, drawn = -REFRESH_S, ""

    @app.route("/")
    def page() -> str:
        return render("live.html", data={"refresh_s": REFRESH_S, "stale_s": STALE_S, "cameras": list(status.cameras)})

    @app.route("/state")
    def state() -> flask.Response:
        nonlocal drawn_at, drawn
        with drawing:
            if time.monotonic() - drawn_at >= REFRESH_S:
                drawn_at, drawn = time.monotonic(), json.dumps(_state(status))
        return flask.Response(drawn, mimetype="application/json")

    @app.route("/findings")
    def findings() -> Dict[str, Any]:
        return _findings(status)

    @app.route("/metrics")
    def metrics() -> flask.Response:
        return flask.Response(metrics_text(status), content_type=CONTENT_TYPE)

    return app


def _state(status: Status) -> Dict[str, Any]:
    if status.cameras:
        cameras = {name: _state(each) for name, each in status.cameras.items()}
        worst = worst_answer({name: Answer(**each["answer"]) for name, each in cameras.items()})
        survey = status.survey and status.survey.folder.name
        return {**status.health(), "answer": worst._asdict(), "survey": survey, "cameras": cameras}
    result = status.latest
    aim = measure_aim(result, status.manifest) if result else None
    return {
        **status.health(),
        "answer": answer(status, aim)._asdict(),
        "aim": aim and aim._asdict(),
        "survey": status.survey and status.survey.folder.name,
        "picture": result and data_url(jpeg(Picture(with_verdicts(result, _LONGEST)), _LONGEST, _QUALITY)),
    }


def _findings(status: Status) -> Dict[str, Any]:
    """Harmless marks have a list of their own, so that they never push a defect out."""
    rows = status.rows()
    defects, harmless = ([row for row in rows if (row.severity == NO_ALARM) == wanted] for wanted in (False, True))
    totals = len(defects) if status.survey else sum(status.findings.values()), len(harmless)
    return {
        name: {"total": total, "rows": [row._asdict() for row in listed[:MOST_LISTED]]}
        for name, total, listed in zip(("defects", "harmless"), totals, (defects, harmless))
    }
