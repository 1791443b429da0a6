"""This module keeps, in a survey's `meta`, how far each stream has got."""

from typing import Any, Dict, Iterable, Optional

from edge.core.main_stream import MAIN_STREAM
from edge.survey.checkpoint import StreamCheckpoint, StreamState, to_named

_OF_ONE_STREAM = ("reached", "counts", "tiles_in_view", "tile_m")


class Progress:
    """The recorders of a survey share this, since each commit states the progress of all streams."""

    def __init__(self, streams: Iterable[str], stored: Dict[str, Any]) -> None:
        self._unfinished = set(streams)
        self._checkpoints, self._progress = dict(stored.get("checkpoints", {})), dict(stored.get("progress", {}))

    def meta_after(
        self, stream: str, state: StreamState, checkpoint: Optional[StreamCheckpoint], complete: bool
    ) -> Dict[str, Any]:
        """Returns what to store with one stream's batch. It keeps its last checkpoint until all are complete."""
        if complete:
            self._unfinished.discard(stream)
        elif checkpoint:
            self._checkpoints[stream] = checkpoint.to_json()
        meta = {"complete": not self._unfinished, "checkpoints": dict(self._checkpoints) if self._unfinished else {}}
        if not state.path:
            return meta
        if stream == MAIN_STREAM:
            return {**meta, **_progress(state)}
        self._progress[stream] = _progress(state)
        return {**meta, "progress": dict(self._progress)}


def meta_of_stream(stored: Dict[str, Any], stream: str) -> Dict[str, Any]:
    """Returns a survey's `meta` with that stream's progress at its top, where the main stream's always is."""
    if stream == MAIN_STREAM:
        return stored
    shared = {key: value for key, value in stored.items() if key not in _OF_ONE_STREAM}
    return {**shared, **stored.get("progress", {}).get(stream, {})}


def _progress(state: StreamState) -> Dict[str, Any]:
    by_heads = state.tiler and state.tiler.tile_m  # it is truer than the model's usual size of tile
    return {
        **({"tile_from_rail_m": by_heads} if by_heads else {}),
        "reached": to_named(state.position),
        "counts": to_named(state.counts),
        "tiles_in_view": state.rails.tiles_long,
        "tile_m": state.chainage.scale.tile_m,
    }
