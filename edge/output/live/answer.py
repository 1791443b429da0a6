"""This module answers the live view's first question: is the rail being inspected and saved, and if not, what to do?"""

import collections
from typing import Any, Dict, Iterator, Mapping, NamedTuple, Optional, Sequence, Tuple

from edge.core.verdict import LOW_CONFIDENCE, UNFAMILIAR, Verdict
from edge.core.view import AT_THE_EDGE, NO_RAIL, TOO_NARROW
from edge.model.quality import BLUR, DARK, GLARE
from edge.output.live.aim import Aim
from edge.output.live.findings import Saved
from edge.output.live.status import STALE_S, Status
from edge.survey.gaps import FROZEN
from edge.survey.odometer import DROPPED, TOO_FAST, UNCONFIRMED, VIEW_CHANGED
from edge.survey.pictures import LAST_BYTES, RESERVE_BYTES, WARNING_BYTES

GOOD, DOUBTFUL, BAD = "good", "doubtful", "bad"
_UNSAVED_S = 5.0  # a survey is saved every second
_DOUBTS = UNFAMILIAR, LOW_CONFIDENCE
_REMEDIES = {
    NO_RAIL: "No rail is in view. Point the camera at the rail head, and check that the lens is clean and focused.",
    TOO_NARROW: "The rail is too narrow in the picture. Go closer, or zoom in.",
    AT_THE_EDGE: "A rail is at the picture's edge. Turn the camera towards it.",
    DARK: "The rail is too dark. Add light, or lengthen the exposure.",
    GLARE: "The rail is overexposed. Shorten the exposure, or shade it.",
    BLUR: "The rail is blurred. Focus the lens, shorten the exposure, or slow down.",
    UNFAMILIAR: "The model does not know rail like this. Review this track, and train on your own pictures.",
    LOW_CONFIDENCE: "The model is unsure of this rail. Review this track afterwards.",
    TOO_FAST: "The frames do not overlap. Slow down.",
    DROPPED: "Track passes while frames are dropped. Slow down, or lower the camera's resolution.",
    UNCONFIRMED: "The frames cannot be matched to each other. Slow down, and point the camera straight down.",
    VIEW_CHANGED: "The view keeps changing. Fix the camera and its zoom.",
    FROZEN: "The picture froze. Check the camera.",
}


class Answer(NamedTuple):
    """An answer has a headline, and a sentence or two of advice for each thing that is wrong."""

    level: str
    headline: str
    advice: Tuple[str, ...] = ()


def answer(status: Status, aim: Optional[Aim]) -> Answer:
    health, result = status.health(), status.latest
    if result and result.frame.error:
        return Answer(BAD, f"Not inspecting: {result.frame.reason}", (f"{result.frame.source}: {result.frame.error}",))
    if result is None:
        return Answer(BAD, "Not inspecting yet", ("Waiting for the first picture.",))
    if health["seconds_since_frame"] >= STALE_S:
        headline = f"Not inspecting: no picture for {health['seconds_since_frame']:.0f} s"
        return Answer(BAD, headline, ("Check the camera and its cable.",))
    saved = status.survey.read() if status.survey else None
    problem, gap = (
        _usual_problem(status.recent_verdicts()),
        saved.growing_gap if saved and saved.gap_camera == result.stream else None,
    )
    if problem == BLUR and aim and aim.exposure_flaw:
        problem = aim.exposure_flaw
    reason, not_saving = problem or gap, _why_not_saving(saved, health)
    advice = [_REMEDIES.get(reason, f"Some track is not inspected: {reason}.")] if reason else []
    if result.verdict.not_looked_for:
        advice.append(f"The rail is too narrow to look for {', '.join(result.verdict.not_looked_for)}. Go closer.")
    advice += [not_saving] if not_saving else _notes(health)
    if problem and problem not in _DOUBTS:
        return Answer(BAD, "Not inspecting, not saving" if not_saving else f"Not inspecting: {problem}", tuple(advice))
    if not_saving:
        return Answer(BAD, "Nothing is being saved", tuple(reversed(advice)))
    if reason:
        return Answer(DOUBTFUL, "Saving, but unsure" if problem else "Saving, with gaps", tuple(advice))
    return Answer(GOOD, "Inspecting and saving", tuple(advice))


def worst_answer(answers: Mapping[str, Answer]) -> Answer:
    """Returns the answer for several cameras, which names the one that is worst off unless all say the same."""
    name = max(
        answers,
        key=lambda each: ((GOOD, DOUBTFUL, BAD).index(answers[each].level), "inspecting" in answers[each].headline),
    )
    worst = answers[name]
    if all(each == worst for each in answers.values()):
        return worst
    return worst._replace(headline=f"Camera {name}: {worst.headline[0].lower()}{worst.headline[1:]}")


def _usual_problem(verdicts: Sequence[Verdict]) -> Optional[str]:
    """Returns the commonest reason, if less than half of what the frames showed got a sure verdict."""
    reasons: Dict[Optional[str], float] = collections.defaultdict(float)
    for verdict in verdicts:
        for reason in [tile.reason for tile in verdict.tiles] or [verdict.reason]:
            reasons[reason] += 1 / max(len(verdict.tiles), 1)
    return None if reasons.pop(None, 0) >= len(verdicts) / 2 else max(reasons, key=reasons.__getitem__)


def _why_not_saving(saved: Optional[Saved], health: Dict[str, Any]) -> Optional[str]:
    if saved is None:
        return "To keep a survey, start edge-infer again with --out SURVEY."
    if health["disk_free_bytes"] is not None and health["disk_free_bytes"] < LAST_BYTES:
        return "The disk is full. Free some space before you stop, since findings wait in memory until then."
    if saved.unchanged_s >= _UNSAVED_S:
        return f"The survey has not grown for {saved.unchanged_s:.0f} s. Check its disk."
    return saved.error


def _notes(health: Dict[str, Any]) -> Iterator[str]:
    free = health["disk_free_bytes"]
    if free is not None and free < WARNING_BYTES:
        effect = ", so findings get no pictures" if free < RESERVE_BYTES else ""
        yield f"Only {free // 10**6} MB is free{effect}. Free some space."
    if not health["fix"]:
        yield "There is no position, so findings get no coordinates."
