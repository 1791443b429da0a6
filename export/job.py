"""This module carries out one export, from the settings to a bundle that has been opened and scored."""

from dataclasses import replace

from edge.core.terminal import table
from edge.inspector import Inspector
from edge.model.bundle import MANIFEST_FILE
from export.acceptance import check_requirements, compare_with_old
from export.from_own import model_from_own
from export.from_run import model_from_run
from export.model_card import CARD_FILE, model_card
from export.reference_tiles import REFERENCE_TILES
from export.settings import ExportSettings, OwnModel
from export.write_bundle import write_bundle
from training.output import whole_folder


def export_bundle(settings: ExportSettings) -> int:
    """Write the bundle and print its scores. Return the number of photos that could not be read."""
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
