"""This module opens the bundles of an inspection, and gives each the kind of region that it was trained on."""

import collections
import contextlib
from typing import Counter, List, NamedTuple, Optional

from edge.core.fastenings import OF_FASTENINGS
from edge.core.result import Result
from edge.core.tiling import RAIL, WHOLE
from edge.core.view import View
from edge.inspector import Inspector
from edge.model.bundle import Bundle
from edge.runtime.settings import ModelSettings
from edge.runtime.task import Task, open_inspector
from edge.vision.retiling import retiled
from engines.errors import UsageError
from engines.patch import Patch


class RailTask(Task):
    """Judges the rail heads that the first bundle found, in tiles of its own scale."""

    def regions(self, result: Result) -> View:
        manifest, picture = self.inspector.bundle.manifest, result.frame.picture
        assert picture is not None
        if manifest.input.is_strip:  # it cuts the rail at its own scale, whatever the tiles are
            return result.view
        return retiled(result.view, manifest.tiling, self.inspector.narrowest, picture.size)


class RegionTask(Task):
    """Judges the very regions that a first bundle of whole pictures judged: those of --roi, or else the pictures."""

    def regions(self, result: Result) -> View:
        return result.view


class WholePictureTask(Task):
    """Judges each whole picture, whether or not a rail was found in it."""

    def regions(self, result: Result) -> View:
        assert result.frame.picture is not None
        return View.of_one_tile(Patch.of(result.frame.picture.whole))


class OpenBundles(NamedTuple):
    """These are an inspection's bundles, ready to judge."""

    inspector: Inspector  # the one that leads
    tasks: List[Task]
    namer: Optional[Inspector]  # of fastenings

    @property
    def inspectors(self) -> List[Inspector]:
        return [self.inspector, *(task.inspector for task in self.tasks), *filter(None, [self.namer])]


def open_bundles(settings: ModelSettings, opened: contextlib.ExitStack) -> OpenBundles:
    """Opens the bundles on one GPU, and `opened` closes them. One for fastenings alone runs beside the starter.

    The first bundle of rail heads leads, since motion and coverage go by the rails that it finds.
    """
    bundles = [Bundle(path) for path in settings.bundles]
    for number, bundle in enumerate(bundles):
        if any(bundle.manifest == earlier.manifest for earlier in bundles[:number]):
            raise UsageError(f"--model names the bundle {bundle.manifest.name} twice. Keep one")
    of_fastenings = [bundle for bundle in bundles if bundle.manifest.tiling == OF_FASTENINGS]
    if len(of_fastenings) > 1:
        raise UsageError("--model names more than one bundle for fastenings. Keep one")
    bundles = [bundle for bundle in bundles if bundle not in of_fastenings] or [Bundle()]
    first = next((bundle for bundle in bundles if bundle.manifest.tiling.mode == RAIL), bundles[0])
    inspector = opened.enter_context(open_inspector(settings, first))
    leading = first.manifest.tiling.mode
    counts: Counter[str] = collections.Counter([leading])
    tasks: List[Task] = []
    for bundle in (each for each in bundles if each is not first):
        region = bundle.manifest.tiling.mode
        counts[region] += 1
        name = region if counts[region] == 1 else f"{region}-{counts[region]}"
        further = opened.enter_context(open_inspector(settings, bundle, beside=inspector))
        kind = RailTask if region == RAIL else RegionTask if leading == WHOLE else WholePictureTask
        tasks.append(kind(name, further))
    namers = (opened.enter_context(open_inspector(settings, each, beside=inspector)) for each in of_fastenings)
    return OpenBundles(inspector, tasks, next(namers, None))
