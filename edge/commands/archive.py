"""This module parses the options of edge-archive, and runs it."""

import argparse
import functools
import os
import signal
from pathlib import Path
from typing import Any, Callable, Dict, Optional, Sequence

from edge.commands import options, survey_options
from edge.commands.argument_types import at_least
from edge.commands.repeats import given_names, refuse_repeats, values_of
from edge.commands.settings_file import SettingsUse, parse_with_settings
from edge.commands.shell import DONE, FAILED, run_command
from edge.runtime.settings import STARTER, InspectionSettings, SourceSettings
from engines.errors import UsageError

FOLDER_SETTINGS = "railedge.conf"
_PATHS = ("positions", "centreline", "severity")


def main(argv: Optional[Sequence[str]] = None) -> int:
    parser = argparse.ArgumentParser(
        "edge-archive", description="Make a survey of each recording under a folder, in parallel."
    )
    parser.add_argument(
        "archive",
        type=Path,
        metavar="FOLDER",
        help="Look in this folder, at any depth, for videos and folders of photos.",
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="SURVEYS", help="Save all the surveys inside this folder."
    )
    group = parser.add_argument_group("workers")
    where = group.add_mutually_exclusive_group()
    where.add_argument(
        "--workers", type=at_least(1), metavar="N", help="Run N processes on this machine (default: one for each core)."
    )
    where.add_argument(
        "--scheduler",
        type=_address,
        metavar="ADDRESS",
        help="Use the Dask cluster at this address, such as tcp://HOST:8786.",
    )
    group.add_argument(
        "--split",
        type=at_least(1),
        default=4,
        metavar="N",
        help="Let at most N workers of a cluster share one video (default: %(default)s).",
    )
    _add_inspection_options(parser)
    return run_command(parser, functools.partial(_archive, parser), argv)


def _add_inspection_options(parser: argparse.ArgumentParser) -> None:
    options.add_model_options(parser, may_repeat=True)
    options.add_region_option(parser)
    options.add_fastener_option(parser)
    survey_options.add_position_options(parser)
    elsewhere = f"Where recordings differ, put these options in a file named {FOLDER_SETTINGS} in their folder."
    survey_options.add_track_options(parser.add_argument_group("survey", elsewhere))


def _address(text: str) -> str:
    if not text.strip():  # Dask would start a cluster of its own
        raise argparse.ArgumentTypeError("it is empty. Write it like tcp://HOST:8786")
    return text.strip()


def _archive(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> int:
    from edge.tools.archive.job import ArchiveSettings, survey_archive

    archive, surveys = (Path(os.path.abspath(str(each))) for each in (arguments.archive, arguments.out))
    if surveys.resolve() == archive.resolve():
        raise UsageError("--out is the archive itself. Give the surveys a folder of their own")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    settings = ArchiveSettings(
        archive=archive,
        surveys=surveys,
        inspection_in=_by_folder(archive, parser, arguments),
        scheduler=arguments.scheduler,
        workers=arguments.workers,
        most_on_one=arguments.split,
        as_json=arguments.json,
    )
    return DONE if survey_archive(settings) else FAILED


def _by_folder(
    archive: Path, parser: argparse.ArgumentParser, arguments: argparse.Namespace
) -> Callable[[Path], InspectionSettings]:
    """A folder's settings file wins over those of the folders above it, and the command line wins over all."""

    @functools.lru_cache(maxsize=None)
    def from_files(folder: Path) -> Dict[str, Any]:
        above = {} if folder == archive else from_files(folder.parent)
        if not os.path.lexists(str(folder / FOLDER_SETTINGS)):
            return above
        reader = argparse.ArgumentParser(str(folder / FOLDER_SETTINGS), usage=argparse.SUPPRESS)
        _add_inspection_options(reader)
        refuse_repeats(reader)
        read = parse_with_settings(reader, [f"--settings={folder / FOLDER_SETTINGS}"], SettingsUse())
        return {**above, **_given(reader, read, folder)}

    @functools.lru_cache(maxsize=None)
    def inspection_in(folder: Path) -> InspectionSettings:
        values = {**vars(arguments), "models": [None], **from_files(folder), **_given(parser, arguments, Path.cwd())}
        return _inspection(argparse.Namespace(surveys=None, **values))

    return inspection_in


def _given(parser: argparse.ArgumentParser, arguments: argparse.Namespace, folder: Path) -> Dict[str, Any]:
    """Returns the options that were given. Paths are made absolute, since a worker has another working folder."""

    def absolute(path: str) -> str:
        return os.path.abspath(str(folder / path))

    given = {name: getattr(arguments, name) for name in given_names(parser, arguments)}
    given.update({name: absolute(given[name]) for name in _PATHS if name in given})
    if "model" in given:
        models = values_of(arguments, "model")
        given["models"] = [None if m == STARTER and not (folder / m).exists() else absolute(m) for m in models]
    return given


def _inspection(arguments: argparse.Namespace) -> InspectionSettings:
    first, *further = arguments.models
    settings = InspectionSettings(
        source=SourceSettings(rois=arguments.roi),
        model=options.model_settings(arguments)._replace(bundle=first, further_bundles=further),
        fasteners=not arguments.no_fasteners,
        positions=survey_options.position_settings(arguments),
        survey=survey_options.survey_settings(arguments),
    )
    settings._replace(source=settings.source._replace(paths=[str(arguments.archive)])).check()
    return settings
