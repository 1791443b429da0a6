"""This module decides whether a survey that was cut short may go on with the input that it is given now."""

import os
from typing import Any, Dict, Iterable, Iterator, Optional, Sequence

from edge.core.text import storable
from edge.input.files import VIDEO_SUFFIXES, suffix, walk
from edge.survey.batch import Source
from edge.survey.checkpoint import StreamCheckpoint, StreamState
from edge.survey.database import SurveyError
from edge.survey.sources import size_of, source_fingerprint
from edge.survey.store import Store

_REMEDY = "Choose another --out."


class Resumption:
    """Tells a stream what it may skip. `state` is that of the first frame which it has to give again."""

    def __init__(self, state: StreamState, sources: Iterable[Source]) -> None:
        self.state = state
        self._finished = {source.path for source in sources if source.id < state.position.source}

    def is_finished(self, path: str) -> bool:
        return storable(os.path.abspath(path)) in self._finished


def check_same_settings(store: Store, wanted: Dict[str, Any], is_live: bool) -> None:
    """Raises SurveyError unless the stored survey was made from files, with the settings in `wanted`."""
    differing = [key for key, value in wanted.items() if key != "files" and store.meta.get(key) != value]
    if is_live or differing:
        made = f" It was made with other {' and '.join(differing)}." if differing else ""
        raise SurveyError(f"{store.folder} holds a survey, which is never overwritten.{made} {_REMEDY}")


def check_same_files(store: Store, wanted: Dict[str, Any], checkpoint: Optional[StreamCheckpoint]) -> None:
    """Raises SurveyError if a file that has shaped the survey so far is no longer the same."""
    stored, sources = store.meta.get("files", {}), store.sources()
    changed = [path for path, now in wanted["files"].items() if stored.get(path, now) != now]
    changed += [_name(source) for source in sources if _has_changed(source, checkpoint)]
    if changed:
        raise SurveyError(f"{changed[0]} has changed since the survey was cut short. {_REMEDY}")
    known, last = {source.path for source in sources}, checkpoint and sources[checkpoint.until.source - 1].path
    for path in _files(wanted["inputs"]) if last and os.path.lexists(last) else ():
        if path == last:
            return
        if path not in known:
            raise SurveyError(f"{path} is new, and lies among the files that the survey has finished. {_REMEDY}")


def _name(source: Source) -> str:
    return f"{source.path}, or its subtitles," if suffix(source.path) in VIDEO_SUFFIXES else source.path


def _has_changed(source: Source, checkpoint: Optional[StreamCheckpoint]) -> bool:
    if not os.path.lexists(source.path) and checkpoint and source.id < checkpoint.state.position.source:
        return False  # a finished file may have been moved away to make room
    return source.size != size_of(source.path) or source.fingerprint not in (None, source_fingerprint(source.path))


def _files(inputs: Sequence[str]) -> Iterator[str]:
    for path in inputs:
        yield from (storable(each) for each in walk(path) if isinstance(each, str)) if os.path.isdir(path) else [path]
