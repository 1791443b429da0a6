"""Commits in a thread of their own, so that a slow card costs no frames."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Callable, Dict, List, Optional, Tuple

from edge.survey.mark import SAMPLE, Mark, Place
from edge.survey.store import Batch, DiskFullError, Store

log = logging.getLogger(__name__)


class Writer:
    """Only one thread calls it, and `on_saved` is called in that one."""

    def __init__(self, store: Store, on_saved: Callable[[int, Mark], None]) -> None:
        self._store, self._on_saved = store, on_saved
        self._thread = ThreadPoolExecutor(1)
        self._running: Optional[Tuple[Batch, Future[List[Tuple[int, Mark]]]]] = None
        self._held: Optional[Batch] = None  # while the disk is full

    @property
    def is_holding(self) -> bool:
        return self._held is not None

    def start(
        self, marks: List[Mark], trail: List[Place], rail_names: Dict[int, Dict[int, str]], meta: Dict[str, Any]
    ) -> None:
        """Waits for the commit before it."""
        self.settle(wait=True)
        held = self._held or Batch({}, [], [], {}, {})
        batch = Batch(
            self._store.unsaved_sources(),
            held.marks + marks,
            held.trail + trail,
            {**held.rail_names, **rail_names},
            meta,
        )
        self._running = batch, self._thread.submit(self._store.commit, batch)

    def settle(self, wait: bool, may_hold: bool = True) -> bool:
        """Tells of what the last commit saved, or raises its error. False if it is still running."""
        if self._running is None:
            return True
        batch, future = self._running
        if not (wait or future.done()):
            return False
        self._running = None
        try:
            saved = future.result()
        except DiskFullError as error:
            if not may_hold:
                raise
            if not self._held:
                log.warning("The disk is full (%s). Findings wait in memory until you free some space.", error)
            self._held = batch._replace(
                marks=[each._replace(picture=None) for each in batch.marks if each.kind != SAMPLE]
            )
            return True
        self._held = None
        self._store.note_saved(batch)
        for number, mark in saved:
            self._on_saved(number, mark)
        return True

    def close(self) -> None:
        self._thread.shutdown()
