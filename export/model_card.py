"""This module writes MODEL_CARD.md, which describes a bundle to the person who deploys it."""

import re

from edge.core.classes import roles_on_track
from edge.model.manifest import Manifest
from training.framing import describe_tiling
from training.heads.base import TrainedHead


def model_card(manifest: Manifest, head: TrainedHead, notes: str) -> str:
    about, spec = manifest.about, manifest.input
    precision = "int8" if "int8" in about["scores"] else "fp32"
    per_class = about["scores"][precision]["per_class"]
    cost = f", {about['gflop']:.2f} GFLOP a tile" if "gflop" in about else ""
    head_text = head.describe(manifest.features, manifest.vote)
    cost += "" if about.get("pretrained", True) else ", with no pretrained weights"
    lines = [
        f"# {_text(manifest.name)}",
        *(["", notes.strip()] if notes.strip() else []),
        "",
        "## Model",
        "",
        f"- Trunk: {_text(about['arch'])} at {spec.width}x{spec.height} {spec.channels}{cost}.",
        f"- Framing: {describe_tiling(manifest.tiling)}.",
        f"- Head: {head_text}, calibrated at a temperature of {manifest.temperature:.2f}.",
        f"- Data: {about['training_photos']} training photos from {_text(about['data'])}.",
        *(f"- It does not run through TensorRT on {board}." for board in about.get("boards_lost", ())),
        f"- Reference tiles in the bundle: {about['reference_tiles']}.",
        "",
        "## Scores on held-out photos",
        "",
        "| Trunk | Accuracy | Macro-F1 |",
        "|---|---|---|",
        *(f"| {kind} | {each['accuracy']:.3f} | {each['macro_f1']:.3f} |" for kind, each in about["scores"].items()),
        *(f"| {kind} | left out | {_text(why)} |" for kind, why in about["left_out"].items()),
        "",
        f"| Class ({precision}) | Role | Precision | Recall | F1 | Photos |",
        "|---|---|---|---|---|---|",
    ]
    for name, role in roles_on_track(manifest.classes):
        scores = "{precision:.3f} | {recall:.3f} | {f1:.3f} | {support}".format(**per_class[name])
        lines.append(f"| {_text(name)} | {role} | {scores} |")
    return "\n".join(lines) + "\n"


def _text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&#])", r"\\\1", " ".join(text.split()))
