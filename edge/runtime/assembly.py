"""This module puts an inspection together from its settings, and runs it."""

import contextlib
import functools
import logging
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Iterator, NamedTuple, Optional, Sequence

from edge.core.sink import Sink
from edge.inspector import Inspector
from edge.runtime.bundle_tasks import open_bundles
from edge.runtime.fasteners import FastenerTask
from edge.runtime.inspection import Inspection
from edge.runtime.settings import InspectionSettings
from edge.runtime.stream import Stream, open_streams
from edge.runtime.task import Task
from edge.survey.settings import SurveySettings
from engines.errors import UsageError

if TYPE_CHECKING:
    from edge.survey.sink import SurveySink

log = logging.getLogger(__name__)


class InspectionOutcome(NamedTuple):
    """Says how an inspection ended."""

    reached_the_end: bool
    failed: bool  # it stopped early, some input went unread or unplaced, or a sink could not deliver
    survey: Optional[Path]  # None if none was wanted, or if a camera gave no frame


def run_inspection(
    settings: InspectionSettings,
    sinks: Sequence[Sink] = (),
    tasks: Sequence[Task] = (),
    stop: Optional[threading.Event] = None,
) -> InspectionOutcome:
    """Runs an inspection with the sinks that `settings` asks for, and with `sinks`. It closes them all."""
    settings.check()
    stop = stop or threading.Event()
    with contextlib.ExitStack() as opened:
        all_sinks = [opened.enter_context(contextlib.closing(sink)) for sink in sinks]
        streams = open_streams(settings.sources, settings.positions, opened)
        inspector, of_bundles, namer = open_bundles(settings.model, opened)
        if namer and not settings.fasteners:
            raise UsageError("--model names a bundle for fastenings, which --no-fasteners leaves unused. Drop one")
        tasks = [*of_bundles, *tasks]
        log.info("%s", inspector.describe())
        for task in of_bundles:
            log.info("Task %s: %s", task.name, task.inspector.describe())
        if namer:
            log.info("Task fasteners: %s", namer.describe())
        if settings.source.demo:
            log.info("This rail is rendered, not photographed. It says nothing about accuracy.")
        survey = _survey_sink(settings.survey, streams, inspector, of_bundles, namer) if settings.survey else None
        # The survey is closed before the watching sinks, so that the broker gets what it saves last.
        watching = opened.enter_context(contextlib.ExitStack())
        if survey:
            opened.callback(survey.close)
        for sink in _watching_sinks(settings, inspector, survey.folder if survey else None, stop):
            all_sinks.append(watching.enter_context(contextlib.closing(sink)))
        fasteners = functools.partial(_fastener_task, namer) if settings.fasteners else None
        inspection = Inspection(
            streams, inspector, [*all_sinks, survey] if survey else all_sinks, tasks, stop, fasteners
        )
        if survey is None:
            log.info("Nothing is saved. To keep a survey, give --out SURVEY.")
        else:
            resumptions = survey.open(inspection.announce)
            for stream in (each for each in streams if each.name in resumptions):
                stream.resume(resumptions[stream.name])
        inspection.run()
    folder = survey.folder if survey and survey.exists else None
    return InspectionOutcome(inspection.reached_the_end, inspection.failed, folder)


def _fastener_task(namer: Optional[Inspector], stream: Stream) -> FastenerTask:
    return FastenerTask(namer, stream.resumption.counted_to if stream.resumption else None)


def _survey_sink(
    settings: SurveySettings,
    streams: Sequence[Stream],
    inspector: Inspector,
    tasks: Sequence[Task],
    namer: Optional[Inspector],
) -> "SurveySink":
    from edge.survey.inputs import StreamInput, SurveyInput, TaskInput
    from edge.survey.mark import MAIN_TASK
    from edge.survey.sink import SurveySink

    cameras = [StreamInput(s.name, s.paths, s.options, s.rail or settings.rail, s.offset_m) for s in streams]
    rails = {each.rail for each in cameras}
    inspectors = {MAIN_TASK: inspector, **{task.name: task.inspector for task in tasks}}
    bundles = [TaskInput(name, each.bundle.manifest, each.heat_map) for name, each in inspectors.items()]
    return SurveySink(
        settings._replace(rail=rails.pop() if len(rails) == 1 else None),
        SurveyInput(cameras, bundles, inspector.jointed, namer.bundle.manifest if namer else None),
    )


def _watching_sinks(
    settings: InspectionSettings, inspector: Inspector, survey: Optional[Path], stop: threading.Event
) -> Iterator[Sink]:
    """Yields the sinks for those who watch. Each imports its libraries only if it is wanted."""
    if not (settings.views.is_wanted or settings.broker):
        return
    from edge.output.live.status import Status

    status = Status(inspector.bundle.manifest, survey, [source.stream for source in settings.sources])
    yield status
    if settings.views.is_wanted:
        from edge.output.live.sink import LiveViewSink

        yield LiveViewSink(settings.views, status, settings.source.camera is not None, stop)
    if settings.broker and settings.survey and survey:
        from edge.output.fleet.broker import Broker
        from edge.output.fleet.publisher import Publisher
        from edge.survey.folder import numbered_surveys

        earlier = numbered_surveys(settings.survey.folder) if settings.survey.is_parent else []
        yield Publisher(Broker.parse(settings.broker), [survey, *earlier], status.health)
