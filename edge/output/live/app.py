"""This module serves the live page. It works only when asked, and no more often for many viewers than for one."""

import json
import threading
import time
from typing import Any, Dict

import flask

from edge.core.encode import data_url, jpeg
from edge.output.live.draw import with_tiles
from edge.output.live.metrics import CONTENT_TYPE, metrics_text
from edge.output.live.status import STALE_S, Status
from edge.output.web.pages import render
from engines.picture import Picture

REFRESH_S = 0.2
_LONGEST, _QUALITY = 640, 70


def live_app(status: Status) -> flask.Flask:
    app, drawing = flask.Flask(__name__, static_folder=None), threading.Lock()
    drawn_at, drawn = -REFRESH_S, ""

    @app.route("/")
    def page() -> str:
        return render("live.html", model=status.manifest.name, data={"refresh_s": REFRESH_S, "stale_s": STALE_S})

    @app.route("/state")
    def state() -> flask.Response:
        nonlocal drawn_at, drawn
        with drawing:
            if time.monotonic() - drawn_at >= REFRESH_S:
                drawn_at, drawn = time.monotonic(), json.dumps(_state(status))
        return flask.Response(drawn, mimetype="application/json")

    @app.route("/metrics")
    def metrics() -> flask.Response:
        return flask.Response(metrics_text(status), content_type=CONTENT_TYPE)

    return app


def _state(status: Status) -> Dict[str, Any]:
    state = {**status.health(), "last_findings": status.last_findings}
    if status.latest:
        result = status.latest
        verdict = {key: getattr(result.verdict, key) for key in ("outcome", "label", "confidence", "reason")}
        picture = data_url(jpeg(Picture(with_tiles(result, _LONGEST)), _LONGEST, _QUALITY))
        state.update(verdict, picture=picture, aim=status.aim(result))
    return state
