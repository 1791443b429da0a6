"""This module parses the options of `python -m training.starter`, and runs it."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import torch

from edge.commands.argument_types import at_least
from edge.commands.shell import DONE, run_command
from engines.base import usable_cores
from training.starter.batches import Batches
from training.starter.examples import Examples
from training.starter.fit import fit
from training.starter.network import StripTrunk
from training.starter.real_strips import RealStrips
from training.starter.run_files import STRIPS_FILE, TRUNK_FILE


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m training.starter", description="Train the starter's trunk.")
    parser.add_argument("data", type=Path, help="This is the folder that holds rail-frames and trolley.")
    parser.add_argument("--out", type=Path, required=True, help="Write the trunk and its strips to this folder.")
    parser.add_argument("--steps", type=at_least(25), default=16_000, help="Train on this many batches.")
    parser.add_argument("--tiles", type=at_least(4), default=36, help="Put this many tiles into a batch.")
    parser.add_argument("--seed", type=at_least(0), default=0, help="This is the seed of all that is random.")
    return run_command(parser, _train, argv)


def _train(arguments: argparse.Namespace) -> int:
    torch.manual_seed(arguments.seed)
    strips, trunk = RealStrips.cut(arguments.data), StripTrunk(pretrained=True)
    arguments.out.mkdir(parents=True, exist_ok=True)
    strips.save(arguments.out / STRIPS_FILE)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    workers = usable_cores() - 2 if device == "cuda" else 0
    fit(trunk, Batches(Examples(strips), arguments.tiles, arguments.seed), arguments.steps, device, max(workers, 0))
    torch.save(trunk.state_dict(), arguments.out / TRUNK_FILE)
    return DONE


if __name__ == "__main__":
    sys.exit(main())
