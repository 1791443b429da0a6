"""This module parses the options of edge-train."""

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path

from edge.commands import data_options
from edge.commands.argument_types import at_least
from edge.commands.shell import DONE, FAILED, run_command
from edge.core.fastenings import FASTENING
from edge.core.tiling import AUTO, MODES
from edge.model.votes import VOTES
from training import options, require_python
from training.architectures import ARCHITECTURES, FOR_RAIL_TILES, FOR_WHOLE_PICTURES
from training.heads import HEADS
from training.recipes import DEFAULT_PRESET, PRESETS
from training.settings import TrainingSettings

log = logging.getLogger(__name__)

_NOT_FOR_A_REFIT = ("arch", "size", "epochs", "rate", "head", "frozen", "from_scratch")


def main(argv: Sequence[str] | None = None) -> int:
    require_python()
    parser = argparse.ArgumentParser(
        "edge-train", description="Train a model on your labelled pictures, or add them to one."
    )
    parser.add_argument("data", nargs="+", metavar="DATA", help=data_options.DATA_HELP)
    options.add_output_options(parser, "run")
    parser.add_argument(
        "--refit",
        type=Path,
        metavar="MODEL",
        help="Keep this model's trunk and data, add DATA, and fit its forest again. "
        "It is a run, the word `starter`, or a bundle that was adapted from the starter.",
    )
    parser.add_argument(
        "--sound",
        action="store_true",
        help="DATA is footage of sound rail, with no labels. The starter learns not to report what it shows.",
    )
    parser.add_argument(
        "--seed", type=at_least(0), default=0, help="The same seed and data give the same run (default: 0)."
    )
    parser.add_argument(
        "--device",
        choices=("auto", "cpu", "cuda"),
        default="auto",
        help="Train on this device (default: CUDA if there is one).",
    )
    data_options.add_data_options(parser)

    model = parser.add_argument_group("model", "What is not given comes from the preset, or else the architecture.")
    defaults = f"{FOR_RAIL_TILES} for tiles of rail, else {FOR_WHOLE_PICTURES}"
    model.add_argument(
        "--arch",
        type=_arch,
        choices=ARCHITECTURES,
        metavar="NAME",
        help=f"The trunk is one of {', '.join(ARCHITECTURES)} (default: {defaults}).",
    )
    model.add_argument(
        "--preset",
        type=str.lower,
        choices=PRESETS,
        default=DEFAULT_PRESET,
        help="Train by this recipe (default: %(default)s).",
    )
    model.add_argument("--head", choices=HEADS, help="Turn the trunk's features into classes with this classifier.")
    model.add_argument("--vote", choices=VOTES, help="Combine the forest's trees by this vote.")
    model.add_argument("--frozen", action="store_const", const=True, help="Leave the trunk's weights as they are.")
    model.add_argument("--from-scratch", action="store_true", help="Start from random weights, and download none.")
    model.add_argument("--size", type=options.input_size, metavar="N|WxH", help="The trunk sees tiles of this size.")
    model.add_argument("--epochs", type=at_least(0), help="Pass over the training photos this many times.")
    model.add_argument("--rate", type=at_least(1e-9), help="Use this as the highest learning rate.")
    model.add_argument(
        "--framing",
        choices=(AUTO, *MODES, FASTENING),
        default=AUTO,
        help="Judge whole pictures, tiles along the rail, or each fastening (default: rail if the photos show that).",
    )
    return run_command(parser, _train, argv)


def _arch(text: str) -> str:
    """Return the architecture that a name means, so that `MobileNet_V2` is mobilenetv2."""

    def letters(name: str) -> str:
        return "".join(filter(str.isalnum, name.lower()))

    return next((name for name in ARCHITECTURES if letters(name) == letters(text)), text)


def _train(arguments: argparse.Namespace) -> int:
    if arguments.seed >= 2**32:
        raise argparse.ArgumentTypeError("--seed must be below 2**32")
    given = [name for name in _NOT_FOR_A_REFIT if getattr(arguments, name) not in (None, False)]
    if (arguments.refit or arguments.sound) and given:
        raise argparse.ArgumentTypeError(
            f"--refit and --sound keep the trunk, so they take no --{given[0].replace('_', '-')}"
        )
    options.unwind_on_sigterm()
    from training.strip_refit import bundle_to_adapt, write_adapted

    settings = _settings(arguments)
    bundle = bundle_to_adapt(settings)
    if arguments.sound and not bundle:
        raise argparse.ArgumentTypeError("--sound adapts the starter, or a bundle that was made from it, and no run")
    if bundle:
        unreadable = write_adapted(settings, bundle)
    else:
        from training.jobs import write_run

        unreadable = write_run(settings)
    if unreadable:
        log.error("The run is complete, but %d unreadable photos, named above, were left out.", unreadable)
    return FAILED if unreadable else DONE


def _settings(arguments: argparse.Namespace) -> TrainingSettings:
    return TrainingSettings(
        data=options.data_settings(arguments, arguments.data, arguments.framing),
        out=arguments.out,
        overwrite=arguments.overwrite,
        refit=arguments.refit,
        is_sound=arguments.sound,
        roles=dict(arguments.role),
        seed=arguments.seed,
        device=arguments.device,
        preset=arguments.preset,
        pretrained=not arguments.from_scratch,
        arch=arguments.arch,
        size=arguments.size,
        head=arguments.head,
        vote=arguments.vote,
        frozen=arguments.frozen,
        epochs=arguments.epochs,
        rate=arguments.rate,
    )
