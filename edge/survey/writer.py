"""This module commits to a survey in a thread of its own, so that a slow card costs no frames."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Callable, List, Optional, Tuple

from edge.core.records import Finding
from edge.survey.batch import Batch
from edge.survey.store import DiskFullError, Store

log = logging.getLogger(__name__)


class BackgroundWriter:
    """Commits batches in a thread of its own. Only one thread may call it, and `on_saved` is called in that thread."""

    def __init__(self, store: Store, on_saved: Callable[[Finding], None]) -> None:
        self._store, self._on_saved = store, on_saved
        self._thread = ThreadPoolExecutor(1)
        self._running: Optional[Tuple[Batch, Future[List[Finding]]]] = None
        self._held: Optional[Batch] = None

    @property
    def is_holding(self) -> bool:
        """Tells whether a batch waits in memory, because the disk is full."""
        return self._held is not None

    def start(self, batch: Batch) -> None:
        """Starts to commit `batch`, once the commit before it is done."""
        self.collect(wait=True)
        if self._held:
            batch.take_over(self._held)
        self._running = batch, self._thread.submit(self._store.commit, batch)

    def collect(self, wait: bool, may_hold: bool = True) -> bool:
        """Announces what the last commit saved, or raises its error. Returns False if it is still running."""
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
            batch.drop_pictures()
            self._held = batch
            return True
        self._held = None
        for finding in saved:
            self._on_saved(finding)
        return True

    def close(self) -> None:
        self._thread.shutdown()
