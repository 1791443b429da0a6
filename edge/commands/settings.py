"""--settings FILE: options kept in a file, where `ps` cannot show a camera's password."""

import argparse
import configparser
import re
import sys
from typing import Dict, List, Optional, Sequence

from edge.core.text import read_text
from engines.errors import RailedgeError, brief

SETTINGS = (
    "camera",
    "camera-size",
    "camera-fps",
    "camera-colour",
    "model",
    "backend",
    "precision",
    "roi",
    "surveys",
    "positions",
    "clock-offset",
    "max-gap",
    "line",
    "track",
    "rail",
    "centreline",
    "start-chainage",
    "direction",
    "severity",
    "view-length",
    "listen",
    "token",
    "mqtt",
    "mqtt-ca",
    "device-name",
)
_SECTION = "railedge"
_MAX_BYTES = 100_000


def parse_with_settings(parser: argparse.ArgumentParser, argv: Optional[Sequence[str]]) -> argparse.Namespace:
    """The command line wins over the file."""
    argv = list(sys.argv[1:] if argv is None else argv)
    given = parser.parse_args(argv)
    if not getattr(given, "settings", None):
        return given
    try:
        settings = _read(given.settings)
    except (RailedgeError, ValueError) as error:
        parser.error(f"cannot use the settings in {given.settings}: {brief(error)}")
    extra: List[str] = []
    for name, value in settings.items():
        key = name.replace("-", "_")
        if name not in SETTINGS:
            shown = re.split(r"[^\w-]", name)[0]  # the rest may be an address with a password
            parser.error(f"{given.settings} has the unknown setting `{shown}`. It takes: {', '.join(SETTINGS)}")
        other_source = key == "camera" and (getattr(given, "paths", None) or getattr(given, "demo", None))
        other_source = other_source or (key == "surveys" and getattr(given, "out", None))
        # Only edge-infer keeps a survey. To edge-doctor, --positions means something else.
        applies = hasattr(given, key) and (key != "positions" or hasattr(given, "out"))
        applies = applies and (key != "listen" or hasattr(given, "out") or given.serve)
        if value and applies and getattr(given, key) == parser.get_default(key) and not other_source:
            values = re.sub(r"\s*,\s*", ",", value).split() if name == "roi" else [value]
            extra += [f"--{name}={each}" for each in values]
    return parser.parse_args([*extra, *argv])


def _read(path: str) -> Dict[str, str]:
    lines = [line.strip() for line in read_text(path, _MAX_BYTES).splitlines()]
    reader = configparser.ConfigParser(delimiters="=", inline_comment_prefixes="#", interpolation=None)
    reader.optionxform = lambda name: re.sub("[_ ]", "-", name.lower())  # type: ignore[method-assign, assignment]
    try:
        reader.read_file([f"[{_SECTION}]", *("" if re.fullmatch(r"\[.*\]", line) else line for line in lines)])
    # Their own texts quote the line, which may hold a password.
    except configparser.DuplicateOptionError as error:
        raise ValueError(f"line {(error.lineno or 1) - 1} repeats a setting. Keep one") from None
    except configparser.ParsingError as error:
        raise ValueError(f"line {error.errors[0][0] - 1} is not `name = value`. Start a comment with #") from None
    return {name: re.sub(r"""^(["'])(.*)\1$""", r"\2", value) for name, value in reader[_SECTION].items()}
