"""This module writes the registers as one page that opens offline."""

import base64
from typing import Any, Dict, Iterator, List, Optional, Sequence

from edge.output.register import text
from edge.output.register.histories import Entry
from edge.output.register.register import Register
from edge.output.web.pages import render
from edge.survey.pictures import stored_preview

_MOST_PICTURED, _SIDE, _QUALITY = 500, 128, 70
_TONES = dict(zip((*dict(text.AGES), text.NEVER), ("seen", "low", "medium", "high", "unseen")))


def register_page(registers: Sequence[Register], now: float) -> bytes:
    sections = [
        {
            "register": register,
            "ages": text.metres_by_age(register.stretches),
            "bars": list(_bars(register)),
            "pictures": {
                each.defect: _first_and_latest(register.entries[each.defect])
                for each in register.defects[: 1 + _MOST_PICTURED // len(registers)]
            },
        }
        for register in registers
    ]
    values = {"tones": _TONES, "age_of": text.age_of, "place": text.place_text}
    return render("register.html", sections=sections, now=now, data={}, **values).encode()


def _bars(register: Register) -> Iterator[Dict[str, Any]]:
    """Yields a bar along the chainage for each rail, with each stretch's start and width in per cent."""
    charted = [each for each in register.stretches if each.chainage_m is not None and each.end_chainage_m is not None]
    first = min(charted, key=lambda each: each.chainage_m or 0.0, default=None)
    last = max(charted, key=lambda each: each.end_chainage_m or 0.0, default=None)
    if first is None or last is None:
        return
    low = first.chainage_m or 0.0
    scale = 100 / max((last.end_chainage_m or 0.0) - low, 1.0)
    for rail in sorted({each.rail for each in charted}):
        ends = ((each, each.chainage_m or 0.0, each.end_chainage_m or 0.0) for each in charted if each.rail == rail)
        pieces = [(each, scale * (start - low), scale * (end - start)) for each, start, end in ends]
        pieces.sort(key=lambda piece: piece[0].survey is None)  # a short gap is drawn over its neighbours
        yield {"rail": rail, "start": first.chainage, "end": last.end_chainage, "pieces": pieces}


def _first_and_latest(entries: Sequence[Entry]) -> List[Dict[str, str]]:
    pictured = [entry for entry in entries if entry.finding and entry.finding.picture]
    shown = ((entry, _address(entry)) for entry in pictured[:1] + pictured[1:][-1:])
    return [{"survey": entry.visit.survey.name, "address": address} for entry, address in shown if address]


def _address(entry: Entry) -> Optional[str]:
    name = entry.finding and entry.finding.picture
    content = stored_preview(entry.visit.survey.folder / name, _SIDE, _QUALITY) if name else None
    return "data:image/jpeg;base64," + base64.b64encode(content).decode() if content else None
