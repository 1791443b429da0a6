"""This module knows the forms in which railways write chainage. Inside railedge, chainage is always in metres."""

import re
from typing import Dict, List, NamedTuple

from engines.errors import RailedgeError

FOOT_M, YARD_M, CHAIN_M, MILE_M = 0.3048, 0.9144, 20.1168, 1609.344


class ChainageForm(NamedTuple):
    """Writes chainage as a whole number of large units and a remainder in small ones."""

    name: str
    template: str
    large_m: float
    small_m: float
    digits: int  # of the remainder, before any decimal point
    decimals: int
    unit: str  # the large unit, for a chart's axis

    def format(self, metres: float) -> str:
        scale = 10**self.decimals
        steps = round(metres / self.small_m * scale)
        large, small = divmod(abs(steps), round(self.large_m / self.small_m) * scale)
        remainder = f"{small / scale:0{self.digits + self.decimals + bool(self.decimals)}.{self.decimals}f}"
        return self.template.format(f"{'-' if steps < 0 else ''}{large}", remainder)


KM_METRES = ChainageForm("kilometres+metres", "{}+{}", 1000, 1, 3, 0, "km")
US_STATIONS = ChainageForm("stations of 100 feet", "{}+{}", 100 * FOOT_M, FOOT_M, 2, 0, "stations")
METRIC_STATIONS = ChainageForm("stations of 100 metres", "{}+{}", 100, 1, 2, 0, "stations")
MILES = ChainageForm("decimal miles", "MP {}.{}", MILE_M, MILE_M / 1000, 3, 0, "miles")
MILES_YARDS = ChainageForm("miles and yards", "{}m {}y", MILE_M, YARD_M, 4, 0, "miles")
MILES_CHAINS = ChainageForm("miles and chains", "{}m {}ch", MILE_M, CHAIN_M, 2, 1, "miles")
MILES_FEET = ChainageForm("miles and feet", "{}mi {}ft", MILE_M, FOOT_M, 4, 0, "miles")
FORMS = {
    each.name: each for each in (KM_METRES, US_STATIONS, METRIC_STATIONS, MILES, MILES_YARDS, MILES_CHAINS, MILES_FEET)
}


class Chainage(NamedTuple):
    """A chainage is a place along the line, with the form in which the user wrote it."""

    metres: float
    form: ChainageForm = KM_METRES


_NUMBER = r"(\d{1,9}(?:\.\d*)?|\.\d+)"
_WHOLE_MILES = r"(?:mp)?(\d{1,5})(?:m|mi|miles?)\+?"
# Each unit of a single number: the words for it, its length, and the form in which it is shown.
_UNITS = {
    "metres": ("m|met(?:re|er)s?", 1.0, KM_METRES),
    "kilometres": ("km|kp|pk|kilomet(?:res?|ers?|rage)", 1000.0, KM_METRES),
    MILES.name: ("mi|mp|miles?|mile ?posts?", MILE_M, MILES),
    "feet": ("ft|feet|foot", FOOT_M, US_STATIONS),
    "yards": ("y|yds?|yards?", YARD_M, MILES_YARDS),
    "chains": ("ch|chains?", CHAIN_M, MILES_CHAINS),
}
_TWO_UNITS = (
    (r"(\d{1,5})km\+?" + _NUMBER + "m?", KM_METRES),
    (_WHOLE_MILES + _NUMBER + "(?:y|yds?|yards?)", MILES_YARDS),
    (_WHOLE_MILES + _NUMBER + "(?:c|chs?|chains?)", MILES_CHAINS),
    (_WHOLE_MILES + _NUMBER + "(?:ft|feet|')", MILES_FEET),
)


def readings(text: str, heading: str = "") -> Dict[str, Chainage]:
    """Returns each thing that the text can mean, under the name of its unit or form, the likeliest first.

    `heading` is that of its column or attribute, which may name the unit.
    """
    text = re.sub(r"\s|(?<=[a-z])[.:]", "", text.lower().replace("\u2212", "-").replace("\uff0b", "+"))
    if re.fullmatch(r"-?\d{1,3}(,\d{3})+\.\d+|-?\d{1,3}(,\d{3}){2,}", text):  # the commas group thousands
        text = text.replace(",", "")
    sign, text = -1 if re.match("[a-z]*-", text) else 1, re.sub("^([a-z]*)-", r"\1", text).replace(",", ".")
    found = _with_a_plus(text) or _with_two_units(text) or _one_number(text, heading)
    return {name: each._replace(metres=sign * each.metres) for name, each in found.items()}


def _in_form(form: ChainageForm, large: str, small: str) -> Dict[str, Chainage]:
    is_possible = form is KM_METRES or float(small) < round(form.large_m / form.small_m)
    return {form.name: Chainage(int(large) * form.large_m + float(small) * form.small_m, form)} if is_possible else {}


def _with_a_plus(text: str) -> Dict[str, Chainage]:
    found = re.fullmatch(r"([a-z]{0,7})(\d{1,7})\+((\d{1,4})(?:\.\d*)?)m?", text)
    if not found:
        return {}
    prefix, large, small, whole = found.groups()
    if "k" in prefix:  # K12+000, DK12+000, PK 12+000
        forms = [KM_METRES]
    elif prefix in ("mp", "mi", "mile"):
        forms = [MILES_FEET, MILES_YARDS]
    elif len(whole) == 2:
        forms = [US_STATIONS] if prefix.startswith("sta") else [KM_METRES, US_STATIONS]
        forms += [METRIC_STATIONS, MILES_CHAINS]
    else:
        forms = (
            [MILES_YARDS, MILES_FEET]
            if whole.startswith("0") and len(whole) == 4
            else [KM_METRES, MILES_YARDS, MILES_FEET]
        )
    return {name: each for form in forms for name, each in _in_form(form, large, small).items()}


def _with_two_units(text: str) -> Dict[str, Chainage]:
    for pattern, form in _TWO_UNITS:
        found = re.fullmatch(pattern, text)
        if found:
            return _in_form(form, *found.groups())
    return {}


def _one_number(text: str, heading: str) -> Dict[str, Chainage]:
    found = re.fullmatch(rf"([a-z]*){_NUMBER}([a-z]*)", text)
    if not found:
        return {}
    number, word = found.group(2), found.group(3) or ("" if found.group(1) == "ch" else found.group(1))
    every = {name: Chainage(float(number) * metres, form) for name, (_, metres, form) in _UNITS.items()}
    if word:
        named = [name for name, (words, _, _) in _UNITS.items() if re.fullmatch(words, word)]
        # On a British milepost, 12m is miles.
        return {name: every[name] for name in named + ([MILES.name] if word == "m" else [])}
    miles, _, fraction = number.partition(".")
    # In Britain, 12.0880 is miles and yards, and 12.40 is miles and chains. A spreadsheet drops their last zeros.
    for form, digits in ((MILES_YARDS, 4), (MILES_CHAINS, 2)):
        every.update(_in_form(form, miles or "0", fraction.ljust(digits, "0")) if len(fraction) <= digits else {})
    hinted = units_in(heading)
    if hinted == [MILES.name]:  # the heading rules out the British forms, which would fit some posts as well
        every = {name: every[name] for name in _UNITS}
    elif MILES.name in hinted:
        hinted = [form.name for form, unit in ((MILES_YARDS, "yards"), (MILES_CHAINS, "chains")) if unit in hinted]
        every = {name: every[name] for name in hinted if name in every} or every
    return {**{name: every[name] for name in hinted if name in every}, **every}


def units_in(heading: str) -> List[str]:
    """Returns the units that a column's heading names."""
    return [
        name for name, (words, _, _) in _UNITS.items() if re.search(rf"(?<![a-z])({words})(?![a-z])", heading.lower())
    ]


def names_a_unit(text: str) -> bool:
    """Tells whether the text is a chainage that is more than a bare number."""
    return bool(readings(text)) and bool(re.search("[a-zA-Z+]", text))


def parse_chainage(text: str) -> Chainage:
    """Reads one chainage that has no neighbours to be checked against. Raises RailedgeError if it is in doubt."""
    if text.strip() == "0":
        return Chainage(0.0)
    found = readings(text) if names_a_unit(text) else {}
    if not found:
        raise RailedgeError(f"{text!r} is not a chainage like 12+345, 12m 345y, 12m 34ch, MP 12.5 or Sta 100+50")
    first = next(iter(found.values()))
    is_doubtful = len(found) > 1 and (
        (US_STATIONS.name in found and KM_METRES.name in found)
        or first.form not in (KM_METRES, US_STATIONS)
        or "metres" in found
    )
    if is_doubtful and first.metres:
        raise RailedgeError(
            f"{text!r} can mean several things. Write it like 12+050 for kilometres, Sta 12+50 for stations of "
            "100 feet, or 12m 50y, 12m 50ch or 12mi 50ft for miles"
        )
    return first
