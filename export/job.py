"""This module carries out one export, from the settings to a bundle that has been opened and scored."""

import shutil
from dataclasses import replace
from pathlib import Path

from edge.core.terminal import table
from edge.inspector import Inspector
from edge.model.bundle import CARD_FILE, MANIFEST_FILE, Bundle
from engines.errors import RailedgeError
from export.acceptance import check_requirements, compare_with_old
from export.from_own import model_from_own
from export.from_run import model_from_run
from export.model_card import model_card
from export.reference_tiles import REFERENCE_TILES
from export.settings import ExportSettings, OwnModel
from export.write_bundle import write_bundle
from training.output import whole_folder
from training.strip_forest import ROWS_FILE


def export_bundle(settings: ExportSettings) -> int:
    """Write the bundle and print its scores. Return the number of photos that could not be read."""
    if isinstance(settings.source, Path) and (settings.source / ROWS_FILE).is_file():
        _copy_adapted(settings.source, settings)
        return 0
    with whole_folder(settings.out, MANIFEST_FILE, settings.overwrite) as folder:
        if isinstance(settings.source, OwnModel):
            model, unreadable = model_from_own(settings.source, settings.roles)
        else:
            model, unreadable = model_from_run(settings.source, settings.roles), 0
        model = replace(model, vote=settings.vote or model.vote)
        name = settings.out.resolve().name
        manifest = write_bundle(model, folder, name, settings.rendered_reference, settings.alarm_budget)
        (folder / CARD_FILE).write_text(model_card(manifest, model.head, settings.notes), encoding="utf-8")
        with Inspector(folder, backend="cpu") as inspector:  # what cannot be opened is not published
            description = inspector.describe()
            check_requirements(inspector, model, settings.requirements)
            if (settings.out / MANIFEST_FILE).is_file():
                compare_with_old(inspector, settings.out, model, settings.even_if_worse)
    scores = manifest.about["scores"].items()
    rows = [[kind, f"{each['accuracy']:.3f}", f"{each['macro_f1']:.3f}"] for kind, each in scores]
    print(table([["trunk", "accuracy", "macro-F1"], *rows]))
    if not settings.rendered_reference:
        print(f"The bundle holds up to {REFERENCE_TILES} of your photos, shrunk.")
    print(f"Wrote {description}.\nNext: edge-infer PATH --model {settings.out}")
    return unreadable


def _copy_adapted(source: Path, settings: ExportSettings) -> None:
    """An adapted starter is a bundle already. Copying it lets one script serve every kind of model."""
    if settings.roles or settings.vote or settings.notes or settings.alarm_budget or settings.requirements:
        raise RailedgeError(
            f"{source} is an adapted starter, which takes no export options. Give --role to edge-train."
        )
    with whole_folder(settings.out, MANIFEST_FILE, settings.overwrite) as folder:
        shutil.copytree(Bundle(source).folder, folder, dirs_exist_ok=True)
    print(f"{source} is a bundle already, and is copied.\nNext: edge-infer PATH --model {settings.out}")
