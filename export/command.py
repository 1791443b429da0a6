"""edge-export"""

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path

from edge.commands.shell import DONE, FAILED, run_command, table
from engines.errors import RailedgeError
from training import options
from training.output import whole_folder

log = logging.getLogger(__name__)

_OWN_OPTIONS = ("onnx", "forest", "data", "classes", "size", "mean", "std", "bgr", "framing")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("edge-export", description="Make a deployable bundle, gated for accuracy.")
    parser.add_argument("run", nargs="?", type=Path, metavar="RUN", help="a folder from edge-train")
    options.add_output_options(parser, "bundle")
    parser.add_argument("--vote", choices=("average", "majority"), default="average", help="default: average")
    parser.add_argument("--notes", type=Path, metavar="FILE", help="Markdown for the model card: data, credit, use")
    parser.add_argument(
        "--rendered-reference", action="store_true", help="store rendered reference tiles, and none of your photos"
    )
    own = parser.add_argument_group("your own trunk and forest, in place of RUN")
    own.add_argument("--onnx", type=Path, metavar="FILE", help="a trunk that ends in its pooling or its feature map")
    own.add_argument("--forest", type=Path, metavar="FILE", help="from joblib.dump; loading it runs its code")
    own.add_argument("--data", metavar="DATA", help="labelled photos, to calibrate and gate on")
    own.add_argument("--classes", type=_names, metavar="A,B,...", help="default: the forest's, else the folders'")
    own.add_argument("--size", type=options.input_size, metavar="N|WxH", help="if the trunk does not fix it")
    for name in ("mean", "std"):
        own.add_argument(f"--{name}", type=_numbers, metavar="R,G,B", help="for pixels of 0 to 1 (default: ImageNet's)")
    own.add_argument("--bgr", action="store_true", help="the trunk takes blue, green, red")
    own.add_argument("--framing", choices=("whole", "rail"), help="what it judges (default: whole pictures)")
    return run_command(parser, _export, argv)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _numbers(text: str) -> list[float]:
    return [float(number) for number in text.split(",")]


def _export(arguments: argparse.Namespace) -> int:
    given = [name for name in _OWN_OPTIONS if getattr(arguments, name)]
    if given if arguments.run else given[:3] != ["onnx", "forest", "data"]:
        raise argparse.ArgumentTypeError("give either RUN, or --onnx, --forest and --data with their options")
    options.unwind_on_sigterm()
    notes = _read_notes(arguments.notes) if arguments.notes else ""
    from edge.inspector import Inspector
    from edge.model.bundle import MANIFEST_FILE
    from export.from_own import model_from_own
    from export.from_run import model_from_run
    from export.model_card import CARD_FILE, model_card
    from export.write_bundle import REFERENCE_TILES, write_bundle

    with whole_folder(arguments.out, MANIFEST_FILE, arguments.overwrite) as folder:
        if arguments.run:
            model, unreadable = model_from_run(arguments.run, dict(arguments.role)), 0
        else:
            model, unreadable = model_from_own(arguments)
        name = arguments.out.resolve().name
        manifest = write_bundle(model, folder, name, arguments.vote, arguments.rendered_reference)
        (folder / CARD_FILE).write_text(model_card(manifest, notes), encoding="utf-8")
        with Inspector(folder) as inspector:  # what cannot be opened is not published
            description = inspector.describe()
    scores = manifest.about["scores"].items()
    rows = [[kind, f"{each['accuracy']:.3f}", f"{each['macro_f1']:.3f}"] for kind, each in scores]
    print(table([["trunk", "accuracy", "macro-F1"], *rows]))
    if not arguments.rendered_reference:
        print(f"The bundle holds up to {REFERENCE_TILES} of your photos, shrunk. --rendered-reference leaves them out.")
    print(f"Wrote {description}.\nNext: edge-infer PATH --model {arguments.out}")
    return FAILED if unreadable else DONE


def _read_notes(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise RailedgeError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
