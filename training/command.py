"""edge-train"""

import argparse
import logging
import os
from collections.abc import Sequence
from pathlib import Path

from edge.commands import data_options
from edge.commands.argument_types import at_least
from edge.commands.shell import DONE, FAILED, run_command
from training import options
from training.architectures import ARCHITECTURES, FOR_RAIL_TILES, FOR_WHOLE_PICTURES
from training.output import whole_folder
from training.recipes import DEFAULT_PRESET, HEADS, PRESETS

log = logging.getLogger(__name__)

_NOT_FOR_A_REFIT = ("arch", "size", "epochs", "rate", "head", "frozen", "from_scratch")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("edge-train", description="Fine-tune a trunk and fit a forest on its features.")
    parser.add_argument("data", nargs="+", metavar="DATA", help=data_options.DATA_HELP)
    options.add_output_options(parser, "run")
    parser.add_argument("--refit", type=Path, metavar="RUN", help="keep this run's trunk and data, and add DATA")
    parser.add_argument("--seed", type=at_least(0), default=0, help="default: 0")
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto", help="default: CUDA if present")
    data_options.add_data_options(parser)

    model = parser.add_argument_group("model (default: the preset's, else the architecture's)")
    defaults = f"{FOR_RAIL_TILES} for tiles of rail, else {FOR_WHOLE_PICTURES}"
    model.add_argument(
        "--arch",
        type=_arch,
        choices=ARCHITECTURES,
        metavar="NAME",
        help=f"{', '.join(ARCHITECTURES)} (default: {defaults})",
    )
    model.add_argument("--preset", type=str.lower, choices=PRESETS, default=DEFAULT_PRESET, help="the recipe")
    model.add_argument("--head", choices=HEADS)
    model.add_argument("--vote", choices=options.VOTES, help="of the forest's trees")
    model.add_argument("--frozen", action="store_const", const=True, help="leave the trunk as it is")
    model.add_argument("--from-scratch", action="store_true", help="start from random weights, and download none")
    model.add_argument("--size", type=options.input_size, metavar="N|WxH")
    model.add_argument("--epochs", type=at_least(0))
    model.add_argument("--rate", type=at_least(1e-9), help="the highest learning rate")
    model.add_argument(
        "--framing",
        choices=("auto", "whole", "rail"),
        default="auto",
        help="judge whole pictures, or tiles along the rail (default: rail if the photos show that)",
    )
    return run_command(parser, _train, argv)


def _arch(text: str) -> str:
    """`MobileNet_V2` is mobilenetv2."""

    def letters(name: str) -> str:
        return "".join(filter(str.isalnum, name.lower()))

    return next((name for name in ARCHITECTURES if letters(name) == letters(text)), text)


def _train(arguments: argparse.Namespace) -> int:
    if arguments.seed >= 2**32:
        raise argparse.ArgumentTypeError("--seed must be below 2**32")
    given = [name for name in _NOT_FOR_A_REFIT if getattr(arguments, name) not in (None, False)]
    if arguments.refit and given:
        raise argparse.ArgumentTypeError(
            f"--refit keeps the run's trunk, so it takes no --{given[0].replace('_', '-')}"
        )
    options.unwind_on_sigterm()
    from training.jobs import Job
    from training.run import RUN_FILE, Run

    if int(os.environ.get("RANK", 0)):  # under torchrun, the leader speaks and writes for all
        logging.disable(logging.WARNING)
        Job(arguments).train()
        return DONE
    with whole_folder(arguments.out, RUN_FILE, arguments.overwrite) as folder:
        job = Job(arguments)
        try:
            run = job.refit(Run.load(arguments.refit)) if arguments.refit else job.train()
        except KeyboardInterrupt:
            log.info("The same command goes on from the last checkpoint.")
            raise
        assert run
        run.save(folder)
    if job.checkpoint:
        job.checkpoint.remove()
    print(f"Wrote {arguments.out}. Next: edge-export {arguments.out} --out BUNDLE")
    if job.dataset.unreadable:
        log.error("The run is complete, but %d unreadable photos, named above, were left out.", job.dataset.unreadable)
    return FAILED if job.dataset.unreadable else DONE
