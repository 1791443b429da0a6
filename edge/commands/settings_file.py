"""--settings FILE keeps options in a file, where `ps` cannot show a camera's password."""

import argparse
import configparser
import re
import sys
from typing import Callable, Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from edge.commands.repeats import given_names
from edge.core.text import read_text
from engines.errors import RailedgeError, brief

_MAX_BYTES = 100_000
_SWITCH = {**configparser.ConfigParser.BOOLEAN_STATES, "": False}
_QUOTED = re.compile(r"""(["'])(.*?)\1(\s+#.*)?""")
_COMMENT = re.compile(r"(^|\s)#.*")
_COMMENT_AFTER_TEXT = re.compile(r"(^|\s)#(\s(?!\s*\d+\w?$).*|$)")  # not `Line #2` or `Line # 2`


class Setting(NamedTuple):
    """Says how one setting is read."""

    is_free_text: bool = False  # a name or a path, in which # may stand
    replaced_by: Tuple[str, ...] = ()  # other arguments on the command line that take its place
    split: Callable[[str], List[str]] = lambda value: [value]  # into the values of a repeated option
    is_switch: bool = False  # its option takes no value, and the file says yes or no


class SettingsUse(NamedTuple):
    """Says which settings a command leaves alone, although it has options of their names."""

    ignored: Tuple[str, ...] = ()
    only_with: Mapping[str, str] = {}  # a setting, and the argument without which it does not apply


_PLAIN, _TEXT = Setting(), Setting(is_free_text=True)
_OTHER_SOURCES = ("paths", "recordings", "demo")
# These may have a line for each camera. Such lines describe the file's cameras, and no others.
_OF_A_CAMERA = ("camera-name", "camera-offset", "camera-size", "camera-fps", "camera-colour", "clock-offset", "rail")
_MAY_REPEAT = ("camera", "model", "roi", *_OF_A_CAMERA)
SETTINGS = {
    "camera": Setting(replaced_by=_OTHER_SOURCES),
    **dict.fromkeys(("camera-name", "camera-offset"), _PLAIN),
    **dict.fromkeys(("camera-size", "camera-fps", "camera-colour", "backend", "precision"), _PLAIN),
    "roi": Setting(split=lambda value: re.sub(r"\s*,\s*", ",", value).split()),
    **dict.fromkeys(("jointed", "no-fasteners"), Setting(is_switch=True)),
    "surveys": Setting(is_free_text=True, replaced_by=("out",)),
    **dict.fromkeys(("model", "positions", "line", "track", "centreline", "severity"), _TEXT),
    **dict.fromkeys(("clock-offset", "max-gap", "rail", "start-chainage", "direction", "view-length", "strip"), _PLAIN),
    **dict.fromkeys(("listen", "mqtt"), _PLAIN),
    **dict.fromkeys(("token", "mqtt-ca", "device-name"), _TEXT),
}


def parse_with_settings(
    parser: argparse.ArgumentParser, argv: Optional[Sequence[str]], use: SettingsUse
) -> argparse.Namespace:
    """Parses the command line together with its settings file. The command line wins over the file."""
    argv = list(sys.argv[1:] if argv is None else argv)
    arguments = parser.parse_args(argv)
    given = vars(arguments)
    if not given.get("settings"):
        return arguments
    try:
        lines = _read(arguments.settings)
    except (RailedgeError, ValueError) as error:
        parser.error(f"cannot use the settings in {arguments.settings}: {brief(error)}")
    extra: List[str] = []
    typed = given_names(parser, arguments)
    has_other_cameras = not typed.isdisjoint(("camera", *_OTHER_SOURCES))
    for name, texts in lines.items():
        if name not in SETTINGS:
            shown = re.split(r"[^\w-]", name)[0]  # the rest may be an address with a password
            parser.error(f"{arguments.settings} has the unknown setting `{shown}`. It takes: {', '.join(SETTINGS)}")
        key, setting = name.replace("-", "_"), SETTINGS[name]
        applies = key in given and name not in use.ignored and given.get(use.only_with.get(name, ""), True)
        if has_other_cameras and name in _OF_A_CAMERA and (len(texts) > 1 or name == "camera-name"):
            continue
        for text in texts if applies and typed.isdisjoint((key, *setting.replaced_by)) else ():
            value = _value(text, setting)
            if not setting.is_switch:
                extra += [f"--{name}={each}" for each in setting.split(value) if each]
            elif value.lower() not in _SWITCH:
                parser.error(f"{arguments.settings} sets `{name}` to `{value}`. Write yes or no")
            elif _SWITCH[value.lower()]:
                extra.append(f"--{name}")
    extra = [each for each in extra if not (has_other_cameras and re.match("--roi=.*:", each))]  # a named camera's
    return parser.parse_args([*extra, *argv])


def _value(text: str, setting: Setting) -> str:
    quoted = _QUOTED.fullmatch(text)
    comment = _COMMENT_AFTER_TEXT if setting.is_free_text else _COMMENT
    return quoted.group(2) if quoted else comment.sub("", text).strip()


def _read(path: str) -> Dict[str, List[str]]:
    """Returns the values of each setting. Its errors quote no line, since that may hold a password."""
    values: Dict[str, List[str]] = {}
    for number, line in enumerate(map(str.strip, read_text(path, _MAX_BYTES).splitlines()), 1):
        if not line or line[0] in "#;" or re.fullmatch(r"\[.*\](\s+#.*)?", line):
            continue
        name, equals, value = line.partition("=")
        name = re.sub("[_ ]", "-", name.strip().lower())
        if not (name and equals):
            raise ValueError(f"line {number} is not `name = value`. Start a comment with #")
        if name in values and name not in _MAY_REPEAT:
            raise ValueError(f"line {number} repeats a setting. Keep one")
        values.setdefault(name, []).append(value.strip())
    return values
