"""This module parses the options of edge-export."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

from edge.commands import data_options
from edge.commands.shell import DONE, FAILED, run_command
from edge.core.text import read_text
from edge.core.tiling import MODES, WHOLE
from edge.model.votes import VOTES
from export.settings import AlarmBudget, ExportSettings, OwnModel, Requirement
from training import options

_OWN_OPTIONS = ("onnx", "forest", "data", "classes", "size", "mean", "std", "bgr", "framing")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "edge-export", description="Turn a trained model into a bundle for inspecting, and check its accuracy."
    )
    parser.add_argument("run", nargs="?", type=Path, metavar="RUN", help="Export this folder, which edge-train wrote.")
    options.add_output_options(parser, "bundle")
    parser.add_argument("--vote", choices=VOTES, help="Combine the forest's trees by this vote (default: the run's).")
    parser.add_argument(
        "--notes", type=Path, metavar="FILE", help="Put this Markdown on data, credit and use in the model card."
    )
    reference = parser.add_mutually_exclusive_group()
    reference.add_argument(
        "--rendered-reference", action="store_true", help="Check engines on rendered tiles. This is the default."
    )
    reference.add_argument(
        "--photo-reference", action="store_true", help="Check engines on six of your photos, kept in the bundle."
    )
    parser.add_argument(
        "--alarm-budget",
        type=_budget,
        metavar="N%|N/km",
        help="Set the alarm threshold to allow this many false alarms.",
    )
    parser.add_argument(
        "--require",
        action="append",
        default=[],
        type=_requirement,
        metavar="[CLASS:]SCORE=LEAST",
        help="Fail unless a score is reached, as in damage:recall=0.9. "
        "The scores are precision, recall, f1, accuracy and macro_f1.",
    )
    parser.add_argument(
        "--even-if-worse", action="store_true", help="Replace an earlier bundle even if it scores better."
    )
    data_options.add_data_options(parser)
    own = parser.add_argument_group("your own trunk and forest, in place of RUN")
    own.add_argument("--onnx", type=Path, metavar="FILE", help="This trunk ends in its pooling or its feature map.")
    own.add_argument(
        "--forest", type=Path, metavar="FILE", help="This forest is from joblib.dump. Loading it runs its code."
    )
    own.add_argument("--data", metavar="DATA", help="Calibrate and gate the model on these labelled photos.")
    own.add_argument(
        "--classes",
        type=_names,
        metavar="A,B,...",
        help="Name the classes in order (default: the forest's, else the data's).",
    )
    own.add_argument(
        "--size", type=options.input_size, metavar="N|WxH", help="Give the input size if the trunk does not fix it."
    )
    for name in ("mean", "std"):
        own.add_argument(
            f"--{name}",
            type=_numbers,
            metavar="R,G,B",
            help=f"Normalise pixels of 0 to 1 by this {name} (default: ImageNet's).",
        )
    own.add_argument("--bgr", action="store_true", help="The trunk takes its channels as blue, green, red.")
    own.add_argument("--framing", choices=MODES, help="It judges whole pictures (the default), or tiles of rail.")
    return run_command(parser, _export, argv)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _numbers(text: str) -> list[float]:
    return [float(number) for number in text.split(",")]


def _budget(text: str) -> AlarmBudget:
    match = re.fullmatch(r"(\d*[.,]?\d+)\s*(%|/km)", text.strip().lower())
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is neither a share of healthy tiles, like 1%, nor like 50/km")
    number, per_km = float(match[1].replace(",", ".")), match[2] != "%"
    return AlarmBudget(number if per_km else number / 100, per_km)


def _requirement(text: str) -> Requirement:
    match = re.fullmatch(r"(?:(.+):(?=[prf]))?(precision|recall|f1|accuracy|macro_f1)>?=(0?\.\d+|[01]|1\.0*)", text)
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not like damage:recall=0.9, recall=0.8 or macro_f1=0.85")
    return Requirement(match[1], match[2], float(match[3]))


def _export(arguments: argparse.Namespace) -> int:
    given = [name for name in _OWN_OPTIONS if getattr(arguments, name)]
    has_own_model = {"onnx", "forest", "data"} <= set(given)
    if (arguments.run and given) or not (arguments.run or has_own_model):
        raise argparse.ArgumentTypeError("give either RUN, or --onnx, --forest and --data with their options")
    options.unwind_on_sigterm()
    settings = _settings(arguments)
    from export.job import export_bundle

    unreadable = export_bundle(settings)
    return FAILED if unreadable else DONE


def _settings(arguments: argparse.Namespace) -> ExportSettings:
    return ExportSettings(
        source=arguments.run or _own_model(arguments),
        out=arguments.out,
        overwrite=arguments.overwrite,
        even_if_worse=arguments.even_if_worse,
        roles=dict(arguments.role),
        vote=arguments.vote,
        notes=read_text(str(arguments.notes)) if arguments.notes else "",
        rendered_reference=not arguments.photo_reference,
        alarm_budget=arguments.alarm_budget,
        requirements=arguments.require,
    )


def _own_model(arguments: argparse.Namespace) -> OwnModel:
    return OwnModel(
        onnx=arguments.onnx,
        forest=arguments.forest,
        data=options.data_settings(arguments, [arguments.data], arguments.framing or WHOLE),
        classes=arguments.classes,
        size=arguments.size,
        mean=arguments.mean,
        std=arguments.std,
        bgr=arguments.bgr,
    )
