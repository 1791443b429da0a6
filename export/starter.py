"""This module makes the starter bundle of a trained strip trunk: `python -m export.starter RUN --out BUNDLE`."""

import argparse
import logging
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch

from calibration.gates import accuracy_gate
from calibration.quantise import quantise_for_cpu, quantise_for_tensorrt
from calibration.scores import Scores
from edge.commands.argument_types import at_least
from edge.commands.shell import DONE, run_command
from edge.core.classes import with_roles
from edge.input.demo import render_head
from edge.model.backends import candidates, open_gated
from edge.model.bundle import CARD_FILE, MANIFEST_FILE, Bundle
from edge.model.manifest import Manifest, Thresholds
from edge.model.quality import QualityLimits
from edge.model.strip.judge import StripJudge
from edge.model.strip_map.layout import BLUR_CHANNEL, CELL, FIRST_FEATURE, NOT_RAIL_CHANNEL
from edge.model.strip_map.pooling import SHAPE_FEATURES
from edge.model.votes import AVERAGE
from edge.vision.tiles import view_of_regions
from engines.base import FEATURES_NAME, INPUT_NAME
from engines.errors import RailedgeError
from engines.onnx_runtime import OnnxRuntimeEngine
from engines.picture import Picture
from engines.preprocess import normalise, resize
from export.from_run import traced
from export.tensorrt_rules import tensorrt_problems
from training.finetune import round_to_int8
from training.output import whole_folder
from training.starter.classes import HEALTHY, KIND_OF, NAMES, SIDE
from training.starter.examples import BREAK_PX, INPUT, NOT_RAIL, SEEN_WHEN_NARROW, SURFACE_PX, Examples
from training.starter.forest_rows import forest_rows
from training.starter.network import CHANNELS, StripTrunk
from training.starter.real_strips import TILING, RealStrips
from training.starter.run_files import STRIPS_FILE, TRUNK_FILE
from training.strip_bundle import write_strip_bundle
from training.strip_forest import ForestRows
from training.trunks import gflop

log = logging.getLogger("export.starter")

# The share of the votes that makes a mark a finding. It is above a half, since real track has far fewer marks than
# the examples have. It lets about 1% of the sound training tiles alarm.
_CONFIDENCE = 0.75
_QUALITY = QualityLimits(darkest=4.0, brightest=240.0, sharpness=0.02, structure=0.0)  # the trunk itself tells blur
_CALIBRATION_STRIPS, _GATE_SHARE = 96, 5
_FLAW_SHRINK = 4
_REFERENCE_MARKS = "damage", "", "joint", "scratch", "dirt", "damage"
REFERENCE_TILES = resize(render_head(_REFERENCE_MARKS), SIDE, SIDE * len(_REFERENCE_MARKS)).reshape(-1, SIDE, SIDE, 1)


class _PieceByPiece(torch.nn.Module):
    """This lays the trunk's map out as one row for each square piece of the strip, as the engines want it."""

    def __init__(self, trunk: StripTrunk) -> None:
        super().__init__()
        self.trunk = trunk

    def forward(self, strips: torch.Tensor) -> torch.Tensor:
        return self.trunk(strips).permute(0, 2, 3, 1).reshape(-1, (SIDE // CELL) ** 2 * CHANNELS)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m export.starter", description="Make the starter bundle of its trunk.")
    parser.add_argument("run", type=Path, help="This is the folder that `python -m training.starter` wrote.")
    parser.add_argument("--out", type=Path, required=True, help="Write the bundle to this folder.")
    parser.add_argument("--examples", type=at_least(100), default=18_000, help="Fit the forest on this many strips.")
    parser.add_argument("--card", type=Path, help="Put this model card into the bundle.")
    return run_command(parser, _export, argv)


def _export(arguments: argparse.Namespace) -> int:
    trunk, examples = StripTrunk(), Examples(RealStrips.load(arguments.run / STRIPS_FILE))
    trunk.load_state_dict(torch.load(arguments.run / TRUNK_FILE))
    graphs = trunk_graphs(trunk, examples)
    features, labels = forest_rows(
        OnnxRuntimeEngine(graphs["int8"], INPUT, "int8").features, examples, arguments.examples, 1
    )
    rows = ForestRows(features.astype(np.float16), labels, np.zeros(len(labels), np.int64))
    card = arguments.card and arguments.card.read_bytes()
    with whole_folder(arguments.out, MANIFEST_FILE, overwrite=True) as folder:
        write_strip_bundle(folder, starter_manifest(), graphs, REFERENCE_TILES, rows)
        _check_precisions(Bundle(folder), examples, arguments.examples // _GATE_SHARE)
        if card:
            (folder / CARD_FILE).write_bytes(card)
    return DONE


def trunk_graphs(trunk: StripTrunk, examples: Examples) -> dict[str, bytes]:
    with torch.no_grad():  # only their signs count, and their range would cost the other channels their detail in INT8
        for each in trunk.map.parameters():
            each[[NOT_RAIL_CHANNEL, BLUR_CHANNEL]] /= _FLAW_SHRINK
    round_to_int8(trunk)
    free_axes = {INPUT_NAME: {0: "strips", 2: "rows"}, FEATURES_NAME: {0: "pieces"}}
    graph = traced(_PieceByPiece(trunk), torch.zeros(INPUT.batch_shape(2)), free_axes)
    random = np.random.RandomState(2)
    strips = [
        normalise(examples.draw(random, 2 * SIDE).strip.pixels[None, :, :, None], INPUT)
        for _ in range(_CALIBRATION_STRIPS)
    ]
    graphs = {
        "fp32": graph,
        "int8": quantise_for_cpu(graph, strips, clip=True),
        "int8-symmetric": quantise_for_tensorrt(graph, strips, clip=True),
    }
    problems = tensorrt_problems(graph) + tensorrt_problems(graphs["int8-symmetric"])
    if problems:
        raise RailedgeError(f"A Nano's TensorRT 8.2 would refuse the trunk: {'; '.join(problems)}.")
    return {kind: onnx.ModelProto.SerializeToString(each) for kind, each in graphs.items()}


def starter_manifest() -> Manifest:
    needs = {name: BREAK_PX if index in SEEN_WHEN_NARROW else SURFACE_PX for index, name in enumerate(NAMES) if index}
    return Manifest(
        name="starter",
        classes=with_roles(NAMES, {}),
        input=INPUT,
        tiling=TILING,
        features=CHANNELS - FIRST_FEATURE + SHAPE_FEATURES,
        vote=AVERAGE,
        thresholds=Thresholds(_CONFIDENCE, 0.0, _QUALITY),
        trunks={},
        sha256={},
        about={
            "arch": "rail-s along a strip",
            "data": "rail-frames, trolley, painted marks",
            "gflop": gflop(StripTrunk(), INPUT),
            "reference_tiles": "rendered",
        },
        least_pixels=needs,
    )


def _check_precisions(bundle: Bundle, examples: Examples, count: int) -> None:
    """Raise RailedgeError unless each INT8 graph passes both gates, the first on tiles that were not learned from."""
    random, pictures = np.random.RandomState(3), []
    truth: list[int] = []
    while len(truth) < count:
        example = examples.draw(random, SIDE)
        marks = example.strip.classes[KIND_OF[example.strip.classes] >= 0]
        if example.source != NOT_RAIL and not (example.is_blurred or example.is_narrow) and len(set(marks)) < 2:
            pictures.append(Picture(example.strip.pixels))
            truth.append(marks[0] if len(marks) else HEALTHY)
    judge, labels = StripJudge(bundle, bundle.head.fastest()), {}
    views = [(picture, view_of_regions([picture.whole], TILING.rail_share)) for picture in pictures]
    for kind in bundle.manifest.trunks:
        candidate = candidates(bundle, "cpu", "fp32")[0]._replace(precision=kind.partition("-")[0], graph=kind)
        engine = open_gated(candidate, bundle, bundle.head)
        verdicts = judge.verdicts(views, engine.extract_all([cut for view in views for cut in judge.cuts(*view)]))
        labels[kind] = np.array([NAMES.index(each.label or NAMES[HEALTHY]) for each in verdicts])
        log.info(
            "The %s trunk has a macro-F1 of %.3f.", kind, Scores.of(np.array(truth), labels[kind], len(NAMES)).macro_f1
        )
        failure = accuracy_gate(np.array(truth), labels["fp32"], labels[kind], NAMES)
        if failure:
            raise RailedgeError(f"The {kind} trunk fails its gate: {failure}.")


if __name__ == "__main__":
    sys.exit(main())
