"""edge-eval"""

import argparse
import json
import logging
from typing import Any, Dict, Optional, Sequence

from edge.commands import options
from edge.commands.shell import DONE, FAILED, run_command, table

log = logging.getLogger(__name__)


def main(argv: Optional[Sequence[str]] = None) -> int:
    parser = argparse.ArgumentParser("edge-eval", description="Score a bundle through the deployed pipeline.")
    parser.add_argument("data", metavar="DATA", help="a folder per class; of split folders, test or else val is used")
    options.add_model_options(parser)
    return run_command(parser, _evaluate, argv)


def _evaluate(arguments: argparse.Namespace) -> int:
    from edge.dataset import UNSPLIT, read_splits
    from edge.evaluation import evaluate

    splits = read_splits(arguments.data)
    split = next(name for name in ("test", "val", "train", UNSPLIT) if name in splits)
    with options.open_inspector(arguments) as inspector:
        log.info("%s", inspector.describe())
        log.info("Scoring %d photos%s.", len(splits[split]), "" if split == UNSPLIT else f" of the {split} split")
        report = evaluate(inspector, splits[split])
    if arguments.json:
        print(json.dumps(report))
    else:
        confusion = [["is \\ called", *report["confusion"]]]
        confusion += [[name, *row.values()] for name, row in report["confusion"].items()]
        outcomes = ", ".join(f"{count} {outcome}" for outcome, count in report["outcomes"].items())
        print(f"{score_table(report)}\n\n{table(confusion)}\n\noutcomes: {outcomes}")
    return FAILED if report["unreadable"] else DONE


def score_table(report: Dict[str, Any]) -> str:
    rows = [["class", "precision", "recall", "F1", "photos"]]
    for name, scores in report["per_class"].items():
        rows.append([name, *(f"{scores[key]:.3f}" for key in ("precision", "recall", "f1")), scores["support"]])
    return f"{table(rows)}\naccuracy {report['accuracy']:.3f}, macro-F1 {report['macro_f1']:.3f}"
