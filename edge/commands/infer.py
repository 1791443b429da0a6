"""edge-infer"""

import argparse
import contextlib
import itertools
import json
import logging
from typing import Optional, Sequence

from edge.commands import options
from edge.commands.shell import DONE, FAILED, at_least, run_command, stop_on_signals

log = logging.getLogger(__name__)


def main(argv: Optional[Sequence[str]] = None) -> int:
    parser = argparse.ArgumentParser("edge-infer", description="Inspect photos, videos or a camera for track defects.")
    options.add_source_options(parser)
    options.add_model_options(parser)
    parser.add_argument("--frames", type=at_least(1), metavar="N", help="stop after N frames")
    return run_command(parser, _infer, argv)


def _infer(arguments: argparse.Namespace) -> int:
    options.check_one_source(arguments)
    from edge.commands.summary import LiveSummary
    from edge.pipeline import Pipeline
    from edge.watchdog import Watchdog
    from engines.picture import Rect

    with options.open_inspector(arguments) as inspector:
        log.info("%s", inspector.describe())
        if arguments.demo:
            log.info("This rail is rendered, not photographed. It says nothing about accuracy.")
        stop = stop_on_signals()
        loaders = itertools.islice(options.open_source(arguments, inspector, stop), arguments.frames)
        pipeline = Pipeline(inspector, loaders, stop, [Rect(*roi) for roi in arguments.roi])
        summary = None if arguments.json else LiveSummary()
        unread = False
        watchdog = Watchdog()
        watchdog.ready()
        with contextlib.closing(pipeline.results()) as results:
            for result in results:
                if summary:
                    summary.add(result)
                else:
                    print(json.dumps(result.to_json()))
                if result.frame.error:
                    unread = True
                    log.error("%s: %s", result.frame.source, result.frame.error)
                else:
                    watchdog.frame_judged()
    if summary:
        summary.close()
    if not pipeline.complete and arguments.camera is None:
        log.error("Stopped early: the rest of the input was not inspected.")
        unread = True
    return FAILED if unread else DONE
