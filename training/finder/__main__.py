"""This module parses the options of `python -m training.finder`, and runs it."""

import argparse
import logging
import sys
from collections.abc import Sequence
from pathlib import Path

from edge.commands.argument_types import at_least
from edge.commands.shell import DONE, run_command


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m training.finder", description="Train the networks that find rails.")
    parser.add_argument("data", type=Path, help="the folder that holds rail-frames and trolley")
    parser.add_argument("--out", type=Path, required=True, help="the folder to write the networks to")
    parser.add_argument("--percent", type=at_least(0.01), default=100, help="the share of the full training to do")
    parser.add_argument("--seed", type=at_least(0), default=0, help="the seed of all that is random")
    return run_command(parser, _train, argv)


def _train(arguments: argparse.Namespace) -> int:
    from training.finder.fit import train_finder

    train_finder(arguments.data, arguments.out, arguments.percent / 100, arguments.seed)
    logging.getLogger("training.finder").info("Wrote the networks to %s.", arguments.out)
    return DONE


if __name__ == "__main__":
    sys.exit(main())
