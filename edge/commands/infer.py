"""edge-infer"""

import argparse
import contextlib
import errno
import json
import logging
import sys
from typing import TYPE_CHECKING, Iterable, Iterator, Optional, Sequence, Tuple

from edge.commands import options, survey_options, watchers
from edge.commands.argument_types import at_least
from edge.commands.shell import DONE, FAILED, discard_stdout, run_command, stop_on_signals

if TYPE_CHECKING:
    from edge.core.frame import Item
    from edge.core.result import Result
    from edge.input.position.locator import Locator
    from edge.inspector import Inspector
    from edge.survey.mark import Mark

log = logging.getLogger(__name__)

_JSON = json.JSONEncoder(check_circular=False).encode


def main(argv: Optional[Sequence[str]] = None) -> int:
    parser = argparse.ArgumentParser("edge-infer", description="Inspect photos, videos or a camera for track defects.")
    options.add_source_options(parser)
    options.add_model_options(parser)
    survey_options.add_survey_options(parser)
    watchers.add_watcher_options(parser)
    parser.add_argument("--frames", type=at_least(1), metavar="N", help="stop after N frames")
    return run_command(parser, _infer, argv)


def _infer(arguments: argparse.Namespace) -> int:
    options.check_one_source(arguments)
    survey_options.check_survey_options(arguments)
    watchers.check_watcher_options(arguments)
    with contextlib.closing(survey_options.open_locator(arguments)) as locator:  # noqa: SIM117 - no brackets in 3.6
        with options.open_inspector(arguments) as inspector:
            log.info("%s", inspector.describe())
            if arguments.demo:
                log.info("This rail is rendered, not photographed. It says nothing about accuracy.")
            return _Inspection(arguments, inspector, locator).run()


class _Inspection:
    def __init__(self, arguments: argparse.Namespace, inspector: "Inspector", locator: "Locator") -> None:
        from edge.commands.summary import LiveSummary

        self._arguments, self._inspector, self._locator = arguments, inspector, locator
        self._plan = plan = survey_options.survey_plan(arguments, inspector.bundle.manifest)
        self._summary = LiveSummary(quiet=arguments.json, rules=plan and plan.rules)
        self._session = None
        self._unread: Optional[Tuple[str, Optional[str]]] = None  # the latest source with an error
        self._limited = self._lost_output = False
        self._stop = stop_on_signals()
        self._watchers = None
        if watchers.wants_watchers(arguments):
            self._watchers = watchers.Watchers(arguments, inspector.bundle.manifest, plan and plan.folder, self._stop)
        if plan:
            from edge.survey.session import Session

            self._session = Session(plan, locator, inspector.heat_map, self._saved)
        else:
            log.info("Nothing is saved. To keep a survey, give --out SURVEY.")

    def _saved(self, number: int, mark: "Mark", source: str) -> None:
        with self._despite_a_full_disk():
            self._summary.saved(number, mark, source)
        if self._watchers:
            self._watchers.status.saved(number, mark)

    @contextlib.contextmanager
    def _despite_a_full_disk(self) -> Iterator[None]:
        """A survey goes on when the file that stdout leads to cannot grow."""
        try:
            yield
        except OSError as error:
            if error.errno != errno.ENOSPC or not self._plan:
                raise
            log.error("The disk that stdout leads to is full. The survey goes on without it.")
            discard_stdout()
            self._lost_output = True

    def run(self) -> int:
        try:
            code = self._run()
        finally:
            all_went_out = self._watchers is None or self._watchers.close()
        return code if all_went_out else FAILED

    def _run(self) -> int:
        session, finished = self._session, False
        if session and session.already_complete:
            log.error("This survey is already complete, and is left as it is. To inspect again, choose another --out.")
            return FAILED
        try:
            finished = self._inspect() or self._arguments.camera is not None
        finally:
            saved = session and session.close(complete=finished and not (self._limited and self._arguments.paths))
        self._summary.close()
        if saved and self._plan and not self._arguments.json:
            from edge.output.report.summary import summary_text
            from edge.survey.reader import Survey

            print(f"\n{summary_text(Survey(self._plan.folder).summary())}")
        if not finished:
            log.error("Stopped early: the rest of the input was not inspected.")
        if session and session.had_unread_input:
            log.error("Some input went unread before this survey was resumed. edge-report --coverage lists it.")
        has_fault = self._unread or self._locator.failed or self._lost_output or (session and session.had_unread_input)
        return DONE if finished and not has_fault else FAILED

    def _inspect(self) -> bool:
        """Returns whether it reached the end."""
        from edge.runtime.pipeline import Pipeline
        from edge.runtime.watchdog import Watchdog
        from engines.picture import Rect

        arguments, session, stop, watchdog = self._arguments, self._session, self._stop, Watchdog()
        items = options.open_source(
            arguments, self._inspector, stop, session.is_done if session else None, bool(session)
        )
        items = self._at_most(session.remaining(items, stop) if session else items)
        rois, live = [Rect(*roi) for roi in arguments.roi], arguments.camera is not None
        pipeline = Pipeline(self._inspector, items, stop, rois, bool(session), live)
        if session:
            session.prepare(pipeline.tiler)
        watchdog.ready()
        with contextlib.closing(pipeline.batches()) as batches:
            for results in batches:
                places = [self._locator.locate(result.frame) for result in results]
                if arguments.json:
                    lines = [_JSON(result.to_json(where.fix)) + "\n" for result, where in zip(results, places)]
                    with self._despite_a_full_disk():
                        sys.stdout.write("".join(lines))
                for result, where in zip(results, places):
                    self._summary.add(result)
                    if self._watchers:
                        self._watchers.add(result, where.fix)
                    if result.frame.error:
                        self._report(result)
                    else:
                        watchdog.frame_judged()
                    if session:
                        session.add(result, where)
        return pipeline.complete

    def _report(self, result: "Result") -> None:
        frame = result.frame
        if frame.picture and self._arguments.camera is not None:  # a region that will never fit
            raise argparse.ArgumentTypeError(str(frame.error))
        if not frame.picture or self._unread != (frame.source, frame.error):  # not again for each frame of a video
            log.error("%s: %s", frame.source, frame.error)
        self._unread = frame.source, frame.error

    def _at_most(self, items: Iterable["Item"]) -> Iterator["Item"]:
        for taken, item in enumerate(items):
            self._limited = taken == self._arguments.frames
            if self._limited:
                return
            yield item
