"""--settings FILE keeps options in a file, where `ps` cannot show a camera's password."""

import argparse
import configparser
import re
import sys
from typing import Callable, Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from edge.core.text import read_text
from engines.errors import RailedgeError, brief

_SECTION = "railedge"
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
SETTINGS = {
    "camera": Setting(replaced_by=("paths", "demo")),
    **dict.fromkeys(("camera-size", "camera-fps", "camera-colour", "backend", "precision"), _PLAIN),
    "roi": Setting(split=lambda value: re.sub(r"\s*,\s*", ",", value).split()),
    "jointed": Setting(is_switch=True),
    "surveys": Setting(is_free_text=True, replaced_by=("out",)),
    **dict.fromkeys(("model", "positions", "line", "track", "centreline", "severity"), _TEXT),
    **dict.fromkeys(("clock-offset", "max-gap", "rail", "start-chainage", "direction", "view-length"), _PLAIN),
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
    for name, text in lines.items():
        if name not in SETTINGS:
            shown = re.split(r"[^\w-]", name)[0]  # the rest may be an address with a password
            parser.error(f"{arguments.settings} has the unknown setting `{shown}`. It takes: {', '.join(SETTINGS)}")
        key, setting = name.replace("-", "_"), SETTINGS[name]
        applies = key in given and name not in use.ignored and given.get(use.only_with.get(name, ""), True)
        if applies and given[key] == parser.get_default(key) and not any(map(given.get, setting.replaced_by)):
            value = _value(text, setting)
            if not setting.is_switch:
                extra += [f"--{name}={each}" for each in setting.split(value) if each]
            elif value.lower() not in _SWITCH:
                parser.error(f"{arguments.settings} sets `{name}` to `{value}`. Write yes or no")
            elif _SWITCH[value.lower()]:
                extra.append(f"--{name}")
    return parser.parse_args([*extra, *argv])


def _value(text: str, setting: Setting) -> str:
    quoted = _QUOTED.fullmatch(text)
    comment = _COMMENT_AFTER_TEXT if setting.is_free_text else _COMMENT
    return quoted.group(2) if quoted else comment.sub("", text).strip()


def _read(path: str) -> Dict[str, str]:
    lines = [line.strip() for line in read_text(path, _MAX_BYTES).splitlines()]
    reader = configparser.ConfigParser(delimiters="=", interpolation=None)
    reader.optionxform = lambda name: re.sub("[_ ]", "-", name.lower())  # type: ignore[method-assign, assignment]
    try:
        reader.read_file([f"[{_SECTION}]", *("" if re.fullmatch(r"\[.*\](\s+#.*)?", n) else n for n in lines)])
    # Their own texts quote the line, which may hold a password.
    except configparser.DuplicateOptionError as error:
        raise ValueError(f"line {(error.lineno or 1) - 1} repeats a setting. Keep one") from None
    except configparser.ParsingError as error:
        raise ValueError(f"line {error.errors[0][0] - 1} is not `name = value`. Start a comment with #") from None
    return dict(reader[_SECTION])
