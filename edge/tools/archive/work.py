"""This module holds what a worker does with a recording. Its functions and values travel between processes."""

import contextlib
import logging
import os
import threading
from pathlib import Path
from typing import Iterator, List, NamedTuple, Optional

from edge import __version__
from edge.core.frame import UNREADABLE
from edge.runtime.assembly import run_inspection
from edge.runtime.settings import InspectionSettings
from edge.runtime.share import WorkShare
from edge.survey.reader import Survey
from edge.tools.archive.blocks import Exchange, OwnersShare, PartnersShare
from edge.tools.archive.recipe import recipe_of
from edge.tools.archive.recordings import Recording
from engines.errors import RailedgeError, brief

_MOST_MESSAGES = 20


class Order(NamedTuple):
    """An order asks for the survey of one recording."""

    recording: Recording
    settings: InspectionSettings  # without the recording's files
    recipe: str
    scratch: Path  # a folder that every worker sees
    threads: int = 1
    exchange: Optional[Exchange] = None  # for a video that partners may share
    version: str = __version__


class Answer(NamedTuple):
    """An answer tells what came of an order. Without a `survey`, `errors` says why."""

    errors: List[str]
    warnings: List[str] = []  # noqa: RUF012
    survey: Optional[Path] = None
    frames: int = 0
    frames_by_partners: int = 0
    findings: int = 0
    is_final: bool = True


def make_survey(order: Order) -> Answer:
    """Each try starts afresh in a folder of its own, so that it equals one pass whatever became of the last."""
    share = OwnersShare(order.exchange) if order.exchange else WorkShare(order.threads)
    with _messages_about(order.recording) as messages:
        try:
            survey = Survey(_inspect(order, share, threading.Event()))
        except Exception as error:  # whatever one recording does, the others go on
            cause = str(error) if isinstance(error, RailedgeError) else f"{type(error).__name__}: {brief(error)}."
            return Answer([*messages.errors, f"{order.recording.path}: {cause}"])
    frames = survey.summary()["frames"]
    if not frames:
        return Answer(messages.errors or [f"{order.recording.path}: it gave no picture. Copy it again."])
    return Answer(
        errors=messages.errors,
        warnings=[*messages.warnings, *(f"{order.recording.path}: {each}" for each in survey.warnings())],
        survey=survey.folder,
        frames=frames,
        frames_by_partners=share.frames_taken if isinstance(share, OwnersShare) else 0,
        findings=len(survey.findings),
        is_final=all(stretch.reason != UNREADABLE for stretch in survey.stretches),
    )


def judge_ahead(order: Order) -> Answer:
    """Works as a partner. It has the owner's settings, so that it judges alike, but its own survey is thrown away."""
    assert order.exchange
    stop = threading.Event()
    with _messages_about(order.recording), contextlib.suppress(RailedgeError, OSError):  # the owner reports these
        _inspect(order, PartnersShare(order.exchange, stop), stop)
    return Answer([])


def _inspect(order: Order, share: WorkShare, stop: threading.Event) -> Path:
    if not order.scratch.is_dir():
        raise RailedgeError(f"a worker cannot see {order.scratch}. Mount both folders at the same paths on each.")
    if order.version != __version__ or order.recipe != recipe_of(order.settings):
        raise RailedgeError("a worker has another railedge or model, or a file has just changed. Make them the same.")
    settings, folder = order.settings, order.scratch / os.urandom(8).hex()
    assert settings.survey
    source = settings.source._replace(paths=order.recording.files, share=share)
    run_inspection(settings._replace(source=source, survey=settings.survey._replace(folder=folder)), stop=stop)
    return folder


class _Messages(logging.Handler):
    """Keeps what is logged of one recording. A worker's other threads may be busy with other recordings."""

    def __init__(self, recording: Recording) -> None:
        super().__init__(logging.WARNING)
        self._recording, self._thread = recording, threading.get_ident()
        self.errors: List[str] = []
        self.warnings: List[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        text, kept = record.getMessage(), self.errors if record.levelno >= logging.ERROR else self.warnings
        is_ours = record.thread == self._thread or any(path in text for path in self._recording.files)
        if is_ours and text not in kept and len(kept) < _MOST_MESSAGES:
            kept.append(text)


@contextlib.contextmanager
def _messages_about(recording: Recording) -> Iterator[_Messages]:
    messages, logger = _Messages(recording), logging.getLogger()
    logger.addHandler(messages)
    try:
        yield messages
    finally:
        logger.removeHandler(messages)
