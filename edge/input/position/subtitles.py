"""This module reads the positions in the subtitles of DJI's and Autel's drones, as SRT or ASS."""

import re
from typing import Iterable, Iterator, Optional

from edge.core.fix import Fix, Report, checked

CUE = re.compile(r"\s*(?:Dialogue:[^,]*,\s*)?(\d{1,6}):(\d\d):(\d\d)[,.](\d{1,3})\s*(?:-->|,\s*\d+:)")
_NUMBER = r"([-+]?\d+(?:\.\d+)?)"
_EITHER = r"([-+]?\d+(?:[.,]\d+)?)"  # with a decimal point or comma
# The closing marks matter: without them, a cue that is cut off would give half a number.
_NAMED = re.compile(rf"latitude\s*:\s*{_EITHER}[\s,\]\[]+longt?itude\s*:\s*{_EITHER}\s*(?:\]|,\D)", re.IGNORECASE)
_PAIR = re.compile(rf"(?:GPS|RTK)\s*\(\s*{_NUMBER}\s*,\s*{_NUMBER}\s*(?:,\s*[-+\d.]*(M?)\s*)?\)", re.IGNORECASE)
_LETTERED = re.compile(
    rf"GPS\s*\(\s*([NSEW])\s*:?\s*{_EITHER}\s*,\s*([NSEW])\s*:?\s*{_EITHER}\s*(?:,[^()]*)?\)", re.IGNORECASE
)
_HELD_S = 1.0


def read_subtitles(lines: Iterable[str]) -> Iterator[Report]:
    """Yields a report for each cue. In ASS, a cue and its text are one line."""
    time, report = None, None
    for line in lines:
        cue = CUE.match(line)
        if cue:
            if time is not None:
                yield report
            hours, minutes, seconds, fraction = cue.groups()
            time, report = int(hours) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction}"), None
        if time is not None:
            report = report or position_in(line, time)
    if time is not None:
        yield report


def position_in(line: str, time: float) -> Report:
    lettered = _LETTERED.search(line)
    if lettered:
        return _by_compass_letters(time, *lettered.groups())
    named = _NAMED.search(line)
    if named:
        return checked(time, *(float(each.replace(",", ".")) for each in named.groups()))  # type: ignore[arg-type]
    pair = _PAIR.search(line)
    if not pair:
        return None
    first, second, in_metres = float(pair.group(1)), float(pair.group(2)), pair.group(3)
    # Longitude comes first, except on the Matrice 300, which is known by the M after its third number.
    return checked(time, first, second) if in_metres else checked(time, second, first)


def _by_compass_letters(time: float, *letters_and_numbers: str) -> Report:
    degrees = {}
    for letter, text in zip(map(str.upper, letters_and_numbers[::2]), letters_and_numbers[1::2]):
        value = float(text.replace(",", "."))
        degrees[letter in "NS"] = -abs(value) if letter in "SW" else value
    return checked(time, degrees[True], degrees[False]) if len(degrees) == 2 else None


def without_repeats(reports: Iterable[Report]) -> Iterator[Report]:
    """Cues come with every frame but positions less often, so a position is true only when it is new."""
    kept: Optional[Fix] = None
    held: Optional[Fix] = None
    for report in reports:
        if report and kept and report[1:] == kept[1:] and (report.time or 0) - (kept.time or 0) < _HELD_S:
            held = report
            continue
        if held and report is None:
            yield held
        yield report
        kept, held = report, None
    if held:
        yield held
