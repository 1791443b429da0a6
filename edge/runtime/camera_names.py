"""This module names the cameras that the operator has not named."""

import os
import re
from typing import List, Sequence

from edge.runtime.settings import LONGEST_NAME, SourceSettings


def with_names(sources: Sequence[SourceSettings]) -> List[SourceSettings]:
    """Names each of several sources after its file, its number or its host. A lone one needs no name."""
    if len(sources) == 1:
        return list(sources)
    own = [source.name or _own_name(source) for source in sources]
    return [
        source._replace(name=name if source.name or (name and own.count(name) == 1) else f"{name or 'camera'}-{number}")
        for number, (source, name) in enumerate(zip(sources, own), 1)
    ]


def _own_name(source: SourceSettings) -> str:
    target = (source.camera.target or "") if source.camera else os.path.abspath(source.paths[0]) if source.paths else ""
    device = re.fullmatch(r"(?:/dev/video|(csi):)?([0-9]+)", target)
    if device:
        return (device.group(1) or "video") + device.group(2)
    if target.startswith("gst:"):
        return ""
    if "://" in target:  # any part of an address with an @ or a ? may be a password
        host = re.fullmatch(r"\w+://([\w.-]+)(:\d+)?(/[^@?]*)?", target)
        return host.group(1)[-LONGEST_NAME + 4 :] if host else ""
    stem = os.path.splitext(os.path.basename(target))[0]
    return re.sub(r"[^\w.-]+", "-", stem).strip(".-")[-LONGEST_NAME + 4 :]
