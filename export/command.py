"""edge-export"""

import argparse
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from edge.commands import data_options
from edge.commands.shell import DONE, FAILED, run_command
from edge.core.terminal import table
from edge.core.text import read_text
from training import options
from training.output import whole_folder

_OWN_OPTIONS = ("onnx", "forest", "data", "classes", "size", "mean", "std", "bgr", "framing")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("edge-export", description="Make a deployable bundle, gated for accuracy.")
    parser.add_argument("run", nargs="?", type=Path, metavar="RUN", help="a folder from edge-train")
    options.add_output_options(parser, "bundle")
    parser.add_argument("--vote", choices=options.VOTES, help="default: the run's")
    parser.add_argument("--notes", type=Path, metavar="FILE", help="Markdown for the model card: data, credit, use")
    parser.add_argument(
        "--rendered-reference", action="store_true", help="store rendered reference tiles, and none of your photos"
    )
    parser.add_argument(
        "--alarm-budget", type=_budget, metavar="N%|N/km", help="the false alarms to allow, which sets the threshold"
    )
    parser.add_argument(
        "--require",
        action="append",
        default=[],
        type=_requirement,
        metavar="[CLASS:]SCORE=LEAST",
        help="fail unless, say, damage:recall=0.9; scores are precision, recall, f1, accuracy and macro_f1",
    )
    parser.add_argument("--even-if-worse", action="store_true", help="replace a bundle that scores better")
    data_options.add_data_options(parser)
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


def _budget(text: str) -> tuple[float, bool]:
    match = re.fullmatch(r"(\d*[.,]?\d+)\s*(%|/km)", text.strip().lower())
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is neither a share of healthy tiles, like 1%, nor like 50/km")
    number, per_km = float(match[1].replace(",", ".")), match[2] != "%"
    return number if per_km else number / 100, per_km


def _requirement(text: str) -> tuple[str | None, str, float]:
    match = re.fullmatch(r"(?:(.+):(?=[prf]))?(precision|recall|f1|accuracy|macro_f1)>?=(0?\.\d+|[01]|1\.0*)", text)
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not like damage:recall=0.9, recall=0.8 or macro_f1=0.85")
    return match[1], match[2], float(match[3])


def _export(arguments: argparse.Namespace) -> int:
    given = [name for name in _OWN_OPTIONS if getattr(arguments, name)]
    if given if arguments.run else given[:3] != ["onnx", "forest", "data"]:
        raise argparse.ArgumentTypeError("give either RUN, or --onnx, --forest and --data with their options")
    options.unwind_on_sigterm()
    notes = read_text(str(arguments.notes)) if arguments.notes else ""
    from edge.inspector import Inspector
    from edge.model.bundle import MANIFEST_FILE
    from export.acceptance import check_requirements, compare_with_old
    from export.from_own import model_from_own
    from export.from_run import model_from_run
    from export.limits import AlarmBudget
    from export.model_card import CARD_FILE, model_card
    from export.write_bundle import REFERENCE_TILES, write_bundle

    with whole_folder(arguments.out, MANIFEST_FILE, arguments.overwrite) as folder:
        if arguments.run:
            model, unreadable = model_from_run(arguments.run, dict(arguments.role)), 0
        else:
            model, unreadable = model_from_own(arguments)
        model, budget = replace(model, vote=arguments.vote or model.vote), arguments.alarm_budget
        name = arguments.out.resolve().name
        manifest = write_bundle(model, folder, name, arguments.rendered_reference, budget and AlarmBudget(*budget))
        (folder / CARD_FILE).write_text(model_card(manifest, notes), encoding="utf-8")
        with Inspector(folder, backend="cpu") as inspector:  # what cannot be opened is not published
            description = inspector.describe()
            check_requirements(inspector, model, arguments.require)
            if (arguments.out / MANIFEST_FILE).is_file():
                compare_with_old(inspector, arguments.out, model, arguments.even_if_worse)
    scores = manifest.about["scores"].items()
    rows = [[kind, f"{each['accuracy']:.3f}", f"{each['macro_f1']:.3f}"] for kind, each in scores]
    print(table([["trunk", "accuracy", "macro-F1"], *rows]))
    if not arguments.rendered_reference:
        print(f"The bundle holds up to {REFERENCE_TILES} of your photos, shrunk. --rendered-reference leaves them out.")
    print(f"Wrote {description}.\nNext: edge-infer PATH --model {arguments.out}")
    return FAILED if unreadable else DONE
