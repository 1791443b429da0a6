"""This module runs edge-archive: it finds what is still to do, has it done, and shelves each survey."""

import contextlib
import logging
from pathlib import Path
from typing import Callable, Dict, List, NamedTuple, Optional, Sequence

from edge.runtime.settings import InspectionSettings
from edge.survey.schema import DATABASE
from edge.survey.stamp import Stamp
from edge.tools.archive.cluster import ClusterWorkers
from edge.tools.archive.dispatch import Dispatcher
from edge.tools.archive.local import LocalWorkers
from edge.tools.archive.progress import FAILED, MADE, SKIPPED, Outcome, Progress
from edge.tools.archive.recipe import recipe_of
from edge.tools.archive.recordings import Recording, find_recordings
from edge.tools.archive.shelf import Shelf
from edge.tools.archive.work import Answer, Order
from engines.base import usable_cores
from engines.errors import RailedgeError, brief

log = logging.getLogger(__name__)


class ArchiveSettings(NamedTuple):
    """Says which recordings are judged, how, and by whom. Every path is absolute."""

    archive: Path
    surveys: Path
    inspection_in: Callable[[Path], InspectionSettings]  # for the recordings in a folder, without their files
    scheduler: Optional[str] = None
    workers: Optional[int] = None  # on this machine
    most_on_one: int = 1  # of a cluster's workers
    as_json: bool = False


def survey_archive(settings: ArchiveSettings) -> bool:
    """Returns whether every recording now has a survey without errors."""
    recordings, unlisted = find_recordings(settings.archive, settings.surveys)
    for error in unlisted:
        log.error("%s", error)
    if not recordings:
        raise RailedgeError(f"{settings.archive} holds no photo or video. Check the path.")
    inspections = [settings.inspection_in(each.folder) for each in recordings]
    recipes = _recipes(inspections)
    with contextlib.closing(Shelf(settings.surveys)) as shelf:
        orders, places, skipped = [], [], []
        for recording, inspection, recipe, (place, stamp) in zip(
            recordings, inspections, recipes, shelf.places(recordings)
        ):
            if stamp and _is_done(stamp, recording, recipe) and (place / DATABASE).is_file():
                skipped.append(Outcome(recording.name, SKIPPED, place, stamp.errors))
            else:
                orders.append(Order(recording, inspection, recipe, shelf.scratch))
                places.append(place)
        log.info("Recordings: %d to judge, %d done before.", len(orders), len(skipped))
        progress = Progress(len(orders), sum(order.recording.size for order in orders), settings.as_json)
        for outcome in skipped:
            progress.add(outcome)
        if orders:
            _judge(settings, orders, places, shelf, progress)
    progress.sum_up(settings.surveys)
    return not (unlisted or progress.has_errors)


def _recipes(inspections: Sequence[InspectionSettings]) -> List[str]:
    keys = [repr(each) for each in inspections]
    known: Dict[str, str] = {}
    for key, inspection in dict(zip(keys, inspections)).items():
        known[key], survey = recipe_of(inspection), inspection.survey
        counts_from_start = survey and survey.start_chainage is not None and not survey.centreline
        if (counts_from_start or isinstance(inspection.positions.start_time, float)) and keys.count(key) > 1:
            option = "--start-chainage" if counts_from_start else "--start-time"
            log.warning("Each of %d recordings is taken to begin at the same %s.", keys.count(key), option)
    return [known[key] for key in keys]


def _is_done(stamp: Stamp, recording: Recording, recipe: str) -> bool:
    return stamp.is_final and (stamp.content, stamp.recipe) == (recording.content, recipe)


def _judge(
    settings: ArchiveSettings, orders: Sequence[Order], places: Sequence[Path], shelf: Shelf, progress: Progress
) -> None:
    scheduler = settings.scheduler
    workers = ClusterWorkers(scheduler) if scheduler else LocalWorkers(settings.workers or usable_cores())
    with contextlib.closing(workers):
        for number, answer in Dispatcher(orders, workers, settings.most_on_one).answers(progress.tick):
            for warning in answer.warnings:
                log.warning("%s", warning)
            progress.add(_shelved(orders[number], answer, shelf, places[number]), orders[number].recording.size)


def _shelved(order: Order, answer: Answer, shelf: Shelf, place: Path) -> Outcome:
    recording = order.recording
    if answer.survey is None:
        return Outcome(recording.name, FAILED, errors=answer.errors)
    stamp = Stamp(
        path=str(recording.path),
        name=recording.name,
        content=recording.content,
        recipe=order.recipe,
        written=recording.written,
        errors=answer.errors,
        is_final=answer.is_final,
    )
    try:
        carried = shelf.put(answer.survey, place, stamp)
    except (RailedgeError, OSError) as error:
        cause = f"its survey cannot be saved ({brief(error)})." if isinstance(error, OSError) else error
        return Outcome(recording.name, FAILED, errors=[f"{recording.path}: {cause}"])
    counts = answer.frames, answer.frames_by_partners, answer.findings
    return Outcome(recording.name, MADE, place, answer.errors, *counts, carried)
