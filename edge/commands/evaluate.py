"""edge-eval"""

import argparse
import json
import logging
from pathlib import Path
from typing import Optional, Sequence

from edge.commands import data_options, options
from edge.commands.shell import DONE, FAILED, run_command, write_file
from edge.tools.evaluation.text import evaluation_text
from engines.errors import RailedgeError

log = logging.getLogger(__name__)


def main(argv: Optional[Sequence[str]] = None) -> int:
    parser = argparse.ArgumentParser("edge-eval", description="Score a bundle through the deployed pipeline.")
    parser.add_argument("data", metavar="DATA", help=f"{data_options.DATA_HELP}; of splits, test or else val is used")
    parser.add_argument("--split", choices=("train", "val", "test"), help="score this split")
    parser.add_argument("--html", type=Path, metavar="FILE", help="a page with curves and the worst mistakes")
    options.add_model_options(parser)
    data_options.add_data_options(parser)
    return run_command(parser, _evaluate, argv)


def _evaluate(arguments: argparse.Namespace) -> int:
    from edge.tools.dataset.layouts import read_sets
    from edge.tools.dataset.sample import TEST, TRAIN, UNSPLIT, VAL
    from edge.tools.evaluation.figures import figures
    from edge.tools.evaluation.predictions import Predictions

    (splits,) = read_sets([arguments.data], data_options.new_names(arguments))
    split = arguments.split or next(name for name in (TEST, VAL, TRAIN, UNSPLIT) if name in splits)
    if split not in splits:
        raise RailedgeError(f"{arguments.data} has no {split} split. Leave out --split.")
    with options.open_inspector(arguments) as inspector:
        log.info("%s", inspector.describe())
        log.info("Scoring %d files%s.", len(splits[split]), "" if split == UNSPLIT else f" of the {split} split")
        learned = str(inspector.bundle.manifest.about.get("data")).split(", ")
        if split in (TRAIN, UNSPLIT) and Path(arguments.data).resolve().name in learned:
            log.warning("The model was trained on a set of this name. Photos that it has learned will flatter it.")
        predictions = Predictions(inspector, splits[split], arguments.every)
    if not predictions.scored:
        raise RailedgeError(f"Nothing in {arguments.data} has a clear class. Check --ignore and the labels.")
    manifest, engine = inspector.bundle.manifest, inspector.engine
    report = figures(predictions.scored, manifest)
    report.update(unreadable=predictions.unreadable, backend=engine.backend, precision=engine.precision)
    if predictions.whole_pictures:
        report["whole_pictures"] = figures(predictions.whole_pictures, manifest)
    print(json.dumps(report) if arguments.json else evaluation_text(report))
    if arguments.html:
        from edge.tools.evaluation.page import evaluation_page

        write_file(arguments.html, evaluation_page(arguments.data, report, predictions, manifest).encode())
    return FAILED if predictions.unreadable else DONE
