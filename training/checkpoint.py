"""A checkpoint lets an interrupted training go on from where it stopped."""

import logging
import pickle
import time
from pathlib import Path
from typing import Any

import torch

from engines.durable import replacing

log = logging.getLogger(__name__)

_EVERY_S = 5.0


class Checkpoint:
    """A checkpoint is a hidden file beside the run.

    It is valid only for the same photos and settings, of which `job` is a hash.
    """

    def __init__(self, out: Path, job: str) -> None:
        self._path, self._job = out.resolve().with_name(f".{out.resolve().name}.checkpoint"), job
        self._saved_at = time.monotonic()

    def load(self) -> dict[str, Any] | None:
        if not self._path.is_file():
            return None
        try:
            state = torch.load(self._path, "cpu", weights_only=True)
        except (OSError, EOFError, RuntimeError, ValueError, KeyError, pickle.UnpicklingError):
            log.warning("The checkpoint %s is damaged. Starting afresh.", self._path)
            return None
        if state["job"] != self._job:
            log.warning("The checkpoint %s is of other photos or settings. Starting afresh.", self._path)
            return None
        return state

    def save_now_and_then(self, state: dict[str, Any]) -> None:
        if time.monotonic() - self._saved_at < _EVERY_S:
            return
        try:
            with replacing(self._path, self._path.name + "-partial") as file:
                torch.save({**state, "job": self._job}, file)
        except (OSError, RuntimeError):
            log.warning("Cannot write the checkpoint %s. Training goes on without it.", self._path)
        self._saved_at = time.monotonic()

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)
