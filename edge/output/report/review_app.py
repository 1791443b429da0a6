"""This module serves the review page."""

from pathlib import Path
from typing import Any, Dict, Tuple

import flask

from edge.output.web.pages import render
from edge.survey.pictures import is_stored, stored_preview
from edge.survey.reader import Survey
from edge.survey.reviews import MarkKey, Review, ReviewError, save_review, undo_review
from edge.survey.schema import PICTURES
from engines.errors import RailedgeError

_LONGEST, _QUALITY = 1280, 90
_SHOWN = (
    *("kind", "number", "class", "reason", "confidence", "severity", "chainage", "rail", "source", "frame", "time_s"),
    *("picture", "heat_map", "review", "reviewed_class", "note"),
)


def review_app(folder: Path) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)

    @app.route("/")
    def page() -> str:
        survey = Survey(folder)
        items = [{key: item[key] for key in _SHOWN} for item in survey.items]
        classes = [name for name, _ in survey.meta["model"]["classes"]]
        return render("review.html", survey=survey, data={"items": items, "classes": classes})

    @app.route(f"/{PICTURES}/<name>")
    def picture(name: str) -> flask.Response:
        name = f"{PICTURES}/{name}"
        content = is_stored(folder, name) and stored_preview(folder / name, _LONGEST, _QUALITY)
        return flask.Response(content, mimetype="image/jpeg") if content else flask.abort(404)

    @app.route("/review", methods=["POST"])
    def review() -> Dict[str, Any]:
        asked = flask.request.get_json()
        shape = {"kind": str, "number": int, "verdict": (str, type(None)), "label": (str, type(None))}
        shape["note"] = shape["label"]
        if not isinstance(asked, dict) or not all(isinstance(asked.get(key), shape[key]) for key in shape):  # type: ignore[arg-type]
            raise ReviewError("Send kind and number, with a verdict or a note.")
        key = asked["kind"], min(abs(asked["number"]), 2**62)
        return _answer(key, save_review(folder, key, asked.get("verdict"), asked.get("label") or "", asked.get("note")))

    @app.route("/undo", methods=["POST"])
    def undo() -> Dict[str, Any]:
        return _answer(*undo_review(folder))

    @app.errorhandler(RailedgeError)
    def refused(error: RailedgeError) -> Tuple[Dict[str, str], int]:
        return {"error": str(error)}, 400 if isinstance(error, ReviewError) else 503

    return app


def _answer(key: MarkKey, review: Review) -> Dict[str, Any]:
    changed = {"review": review.verdict, "reviewed_class": review.label, "note": review.note}
    return {"kind": key[0], "number": key[1], **changed}
