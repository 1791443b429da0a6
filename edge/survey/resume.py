"""This module decides whether a survey that was cut short may go on with the input that it is given now."""

import os
from typing import Any, Dict, Iterable, Iterator, Optional, Sequence

from edge.core.text import storable
from edge.input.files import VIDEO_SUFFIXES, suffix, walk
from edge.survey.batch import Source
from edge.survey.checkpoint import FrameCounts, StreamCheckpoint, StreamState, from_named
from edge.survey.database import SurveyError
from edge.survey.sources import size_of, source_fingerprint
from edge.survey.store import Store

_REMEDY = "Choose another --out."


class Resumption:
    """Tells a stream what it may skip. `state` is that of the first frame which it has to give again."""

    def __init__(self, checkpoint: StreamCheckpoint, sources: Iterable[Source]) -> None:
        state = self.state = checkpoint.state
        # The fastenings up to these will pass again, and are not to be counted twice.
        start = state.position.order[:2]
        self.counted_to = {rail: each for rail, each in checkpoint.counted_to if (each.source, each.number) >= start}
        self._finished = {source.path for source in sources if source.id < state.position.source}

    def is_finished(self, path: str) -> bool:
        return storable(os.path.abspath(path)) in self._finished


def check_same_settings(store: Store, wanted: Dict[str, Any], is_live: bool) -> None:
    """Raises SurveyError unless the stored survey was made with the settings in `wanted`, and can go on."""
    differing = [key for key, value in wanted.items() if key != "files" and store.meta.get(key) != value]
    if differing or (is_live and (store.meta["complete"] or "gaps_only_until" in store.meta)):
        made = f" It was made with other {' and '.join(differing)}." if differing else ""
        raise SurveyError(f"{store.folder} holds a survey, which is never overwritten.{made} {_REMEDY}")
    if store.meta["complete"]:
        raise SurveyError(
            "This survey is already complete, and is left as it is. To inspect again, choose another --out."
        )
    stored = store.meta.get("files", {})
    _refuse_changed([path for path, now in wanted["files"].items() if stored.get(path, now) != now])


def check_same_files(inputs: Sequence[str], sources: Sequence[Source], checkpoint: Optional[StreamCheckpoint]) -> None:
    """Raises SurveyError if a file among one stream's `sources` is no longer the same."""
    _refuse_changed([_name(source) for source in sources if _has_changed(source, checkpoint)])
    known = {source.path for source in sources}
    last = next((source.path for source in sources if checkpoint and source.id == checkpoint.until.source), None)
    for path in _files(inputs) if last and os.path.lexists(last) else ():
        if path == last:
            return
        if path not in known:
            raise SurveyError(f"{path} is new, and lies among the files that the survey has finished. {_REMEDY}")


def state_to_go_on_from(checkpoint: StreamCheckpoint, counts: Dict[str, Any]) -> StreamState:
    """A camera cannot give its frames again. It keeps its counts, and finds its rails anew."""
    path, chainage = checkpoint.state.path, checkpoint.state.chainage
    return StreamState(path, checkpoint.until, chainage=chainage, counts=from_named(FrameCounts, counts))


def _refuse_changed(names: Sequence[str]) -> None:
    if names:
        raise SurveyError(f"{names[0]} has changed since the survey was cut short. {_REMEDY}")


def _name(source: Source) -> str:
    return f"{source.path}, or its subtitles," if suffix(source.path) in VIDEO_SUFFIXES else source.path


def _has_changed(source: Source, checkpoint: Optional[StreamCheckpoint]) -> bool:
    if not os.path.lexists(source.path) and checkpoint and source.id < checkpoint.state.position.source:
        return False  # a finished file may have been moved away to make room
    return source.size != size_of(source.path) or source.fingerprint not in (None, source_fingerprint(source.path))


def _files(inputs: Sequence[str]) -> Iterator[str]:
    for path in inputs:
        yield from (storable(each) for each in walk(path) if isinstance(each, str)) if os.path.isdir(path) else [path]
