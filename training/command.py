"""edge-train"""

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path

from edge.commands.evaluate import score_table
from edge.commands.shell import DONE, FAILED, at_least, run_command, table
from training import options
from training.architectures import ARCHITECTURES, DEFAULT_ARCHITECTURE, DEFAULT_EPOCHS
from training.output import whole_folder

log = logging.getLogger(__name__)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("edge-train", description="Fine-tune a trunk and fit a forest on its features.")
    parser.add_argument("data", metavar="DATA", help="a folder per class, with or without train and val around them")
    options.add_output_options(parser, "run")
    parser.add_argument("--arch", choices=ARCHITECTURES, default=DEFAULT_ARCHITECTURE, help="default: %(default)s")
    parser.add_argument("--size", type=options.input_size, metavar="N|WxH", help="default: the architecture's")
    parser.add_argument(
        "--framing",
        choices=("auto", "whole", "rail"),
        default="auto",
        help="judge whole pictures, or tiles along the rail (default: rail if the photos are such tiles)",
    )
    parser.add_argument("--epochs", type=at_least(0), default=DEFAULT_EPOCHS, help="default: %(default)s")
    parser.add_argument("--seed", type=at_least(0), default=0, help="default: 0")
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto", help="default: CUDA if present")
    return run_command(parser, _train, argv)


def _train(arguments: argparse.Namespace) -> int:
    if arguments.seed >= 2**32:
        raise argparse.ArgumentTypeError("--seed must be below 2**32")
    options.unwind_on_sigterm()
    from training.run import RUN_FILE

    with whole_folder(arguments.out, RUN_FILE, arguments.overwrite) as folder:
        unreadable = _train_into(folder, arguments)
    print(f"Wrote {arguments.out}. Next: edge-export {arguments.out} --out BUNDLE")
    if unreadable:
        log.error("The run is complete, but %d unreadable photos, named above, were left out of it.", unreadable)
    return FAILED if unreadable else DONE


def _train_into(folder: Path, arguments: argparse.Namespace) -> int:
    import treelite

    from calibration.scores import Scores
    from training.evidence import Evidence
    from training.finetune import choose_device, features_of
    from training.fit import fit
    from training.framing import choose_tiling, describe_tiling
    from training.photos import Dataset
    from training.roles import with_roles
    from training.run import Run
    from training.trunks import gflop, input_spec

    device = choose_device(arguments.device)
    dataset = Dataset(arguments.data)
    classes = with_roles(dataset.names, dict(arguments.role))
    spec = input_spec(arguments.size or ARCHITECTURES[arguments.arch].size, dataset.is_grey())
    tiling = choose_tiling(dataset.preview(), arguments.framing)
    train, held_out = dataset.load(spec, tiling, arguments.seed)
    counts = [[*each, (train.labels == i).sum(), (held_out.labels == i).sum()] for i, each in enumerate(classes)]
    print(table([["class", "role", "train", "held out"], *counts]))
    print(f"{arguments.arch} at {spec.width}x{spec.height} {spec.channels}, on {device}")
    print(f"Framing: {describe_tiling(tiling)}. --framing changes it.")

    fitted = fit(train, arguments.arch, spec, arguments.epochs, arguments.seed, device)
    predicted = fitted.forest.predict(features_of(fitted.trunk, held_out.tiles, spec, device))
    scores = Scores.of(held_out.labels, predicted, len(classes)).report(dataset.names)
    about = {
        "data": Path(arguments.data).resolve().name,
        "training_photos": len(train),
        "epochs": arguments.epochs,
        "seed": arguments.seed,
        "gflop": gflop(fitted.trunk.cpu(), spec),
        "losses": fitted.losses,
        "scores": scores,
    }
    evidence = Evidence.gather(train, held_out, fitted.features, fitted.labels)
    forest = treelite.sklearn.import_model(fitted.forest)
    Run(arguments.arch, spec, tiling, classes, fitted.trunk, forest, evidence, about).save(folder)
    print(f"\nOn the held-out photos, at {about['gflop']:.2f} GFLOP a tile:\n{score_table(scores)}")
    return dataset.unreadable
