"""This module serves the review page."""

import contextlib
import json
import zlib
from pathlib import Path
from typing import Any, Dict, Optional, Tuple

import flask

from edge.core.chainage import names_a_unit, readings
from edge.core.encode import preview
from edge.output.report.wording import filmed
from edge.output.review import desk
from edge.output.review.desk import Asked, SeverityNeededError
from edge.output.review.queue import ReviewQueue
from edge.output.review.strip_view import StripView
from edge.output.review.strips import Strips
from edge.output.web.pages import render
from edge.survey.added import source_photo
from edge.survey.database import connect
from edge.survey.pictures import LONGEST_SIDE, is_stored, stored_preview
from edge.survey.reader import Survey
from edge.survey.reviews import MAX_CLASS_LETTERS, MAX_NOTE_LETTERS, ChangedMeanwhileError, ReviewError
from edge.survey.schema import PICTURES
from edge.survey.severity import SEVERITIES
from edge.survey.strip_file import chunk_pixels
from edge.survey.whole_frame import place_in_frame
from engines.errors import RailedgeError
from engines.picture import Picture

_QUALITY = 90
_LONGEST_CHUNK, _MOST_PIXELS, _LEAST_WINDOW_M = 8192, 30_000, 0.001
Answer = Dict[str, Any]


def review_app(survey: Survey, old: Optional[Survey] = None, changes: Optional[Answer] = None) -> flask.Flask:
    """`changes` says what became of each finding since the survey `old`."""
    app, folder, name, form = (
        flask.Flask(__name__, static_folder=None),
        survey.folder,
        survey.name,
        survey.chainage_form,
    )
    # A copy of a survey has its identity, and may be reviewed otherwise.
    identity = f"{survey.identity}-{zlib.crc32(bytes(folder.resolve())):08x}"
    queue = ReviewQueue(folder)
    strips = Strips(survey, queue)
    fixed = {
        "survey": identity,
        "filmed": filmed(survey),
        "old": old and old.name,
        "old_filmed": old and filmed(old),
        "changes": changes or {},
        "severities": SEVERITIES,
    }

    @app.route("/")
    def page() -> str:
        limits = {"label": MAX_CLASS_LETTERS, "note": MAX_NOTE_LETTERS}
        return render("review.html", name=name, limits=limits, data={**fixed, **queue.news()})

    @app.url_value_preprocessor
    def take_identity(endpoint: Optional[str], values: Optional[Answer]) -> None:
        flask.g.survey = (values or {}).pop("survey", identity)

    # A tab may outlive its server, and then meet another survey at the same address.
    own = flask.Blueprint("own", __name__, url_prefix="/of/<survey>")

    @own.before_request
    def refuse_another_surveys_page() -> Optional[Tuple[Answer, int]]:
        error = "Nothing is saved: this address now serves another survey. Load the page again to review that one."
        return None if flask.g.survey == identity else ({"error": error, "is_other_survey": True}, 409)

    @own.route("/news")
    def news() -> Answer:
        return queue.news(flask.request.args.get("since", -1, int))

    @own.route(f"/{PICTURES}/<name>")
    def picture(name: str) -> flask.Response:
        return _stored_picture(folder, f"{PICTURES}/{name}")

    @own.route(f"/old/{PICTURES}/<name>")
    def old_picture(name: str) -> flask.Response:
        return _stored_picture(old.folder, f"{PICTURES}/{name}") if old else flask.abort(404)

    @own.route("/photos/<int(max=1000000000):source>.jpg")
    def photo(source: int) -> flask.Response:
        with contextlib.closing(connect(folder)) as database:
            return _jpeg(preview(source_photo(database, source), LONGEST_SIDE, _QUALITY))

    @own.route("/chunks/<int:number>.jpg")
    def chunk(number: int) -> flask.Response:
        pixels = chunk_pixels(folder, number)
        return _jpeg(None if pixels is None else preview(Picture(pixels), _LONGEST_CHUNK, _QUALITY))

    def strip_of(asked: Asked) -> StripView:
        view = strips.by_camera()[0].get(asked.text("camera") or "")
        if view is None:
            raise ReviewError("The survey keeps no picture of the rail from this camera.")
        return view

    @own.route("/strip", methods=["POST"])
    def strip() -> Answer:
        """Gives the window `from` one place `to` another, or one of that length around an `item`."""
        asked, (views, is_behind) = Asked(flask.request.get_json()), strips.by_camera()
        (start, end), key = asked.span("from", "to"), asked.text("item") or ""
        camera = next((each for each, view in views.items() if view.span_of(key)), asked.text("camera"))
        camera = camera if camera in views else next(iter(views), None)
        answer: Answer = {"cameras": list(views), "camera": camera, "is_behind": is_behind}
        if camera is None:
            return answer
        span, length = views[camera].span_of(key), max(end - start, _LEAST_WINDOW_M)
        start = (sum(span) - length) / 2 if span else start
        window = views[camera].window((start, start + length), min(max(asked.number("pixels"), 1), _MOST_PIXELS))
        return {**answer, **window, "from": start, "to": start + length, "item": span}

    @own.route("/find", methods=["POST"])
    def find() -> Answer:
        """Reads a chainage in the survey's own form, and gives its place on the strip if it has one."""
        asked = Asked(flask.request.get_json())
        text = (asked.text("text") or "")[:100]
        meanings = readings(text) if names_a_unit(text) else {}
        if not meanings:
            raise ReviewError(f"Type the number of a finding, or a chainage like {form.format(12345)}.")
        metres = meanings.get(form.name, next(iter(meanings.values()))).metres
        view = strips.by_camera()[0].get(asked.text("camera") or "")
        return {"chainage_m": metres, "place": view and view.layout.place_at(metres, form.small_m)}

    def with_news(answer: Answer) -> Answer:
        return {**answer, "news": news()}

    @own.route("/review", methods=["POST"])
    def review() -> Answer:
        return with_news(desk.review(folder, Asked(flask.request.get_json())))

    @own.route("/missed", methods=["POST"])
    def missed() -> Answer:
        asked = Asked(flask.request.get_json())
        return with_news(desk.mark_missed(folder, asked, strip_of(asked)))

    @own.route("/undo", methods=["POST"])
    def undo() -> Answer:
        return with_news(desk.undo(folder, Asked(flask.request.get_json())))

    @app.errorhandler(RailedgeError)
    def refused(error: RailedgeError) -> Tuple[Answer, int]:
        if isinstance(error, ChangedMeanwhileError):
            return with_news({"error": str(error), "has_changed": True}), 409
        if isinstance(error, SeverityNeededError):
            return {"error": str(error), "usual_severity": error.usual}, 422
        is_refused = isinstance(error, ReviewError)  # to send it again would not help
        return {"error": str(error), "is_refused": is_refused}, 400 if is_refused else 503

    app.register_blueprint(own)
    return app


def _stored_picture(folder: Path, name: str) -> flask.Response:
    """A whole frame says in a header where its finding's picture lies in it."""
    response = _jpeg(stored_preview(folder / name, LONGEST_SIDE, _QUALITY) if is_stored(folder, name) else None)
    place = place_in_frame(folder / name)
    if place:
        response.headers["X-Place"] = json.dumps(place[:6])
    return response


def _jpeg(content: Optional[bytes]) -> flask.Response:
    return flask.Response(content, mimetype="image/jpeg") if content else flask.abort(404)
