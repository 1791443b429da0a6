"""This module sends surveys and health to a broker, from a thread that never holds up the inspection."""

import logging
import sqlite3
import threading
import time
from pathlib import Path
from typing import Any, Callable, Dict, Optional, Sequence

from edge.core.sink import Sink
from edge.output.fleet.broker import Broker, Connection
from edge.output.fleet.outbox import Outbox
from edge.output.settings import BrokerSettings
from edge.survey.database import SurveyError
from edge.survey.schema import DATABASE
from engines.errors import brief

log = logging.getLogger(__name__)

_POLL_S, _RETRY_S, _HEALTH_S = 0.5, 1.0, 5.0
_PATIENCE_S = 10.0


class Publisher(Sink):
    """Sends from surveys on the disk. The first may be growing; the others are sent until they have nothing left."""

    def __init__(
        self, broker: Broker, surveys: Sequence[Path], health: Optional[Callable[[], Dict[str, Any]]] = None
    ) -> None:
        self._broker, self._health = broker, health
        self._outboxes = [Outbox(folder, str(broker)) for folder in surveys]
        self._closing = threading.Event()
        self._progressed = time.monotonic()
        self._last_error: Optional[str] = None
        self._is_all_sent = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _run(self) -> None:
        while not self._is_all_sent:
            try:
                self._serve(Connection(self._broker, self._health is not None))
            except (OSError, sqlite3.Error, SurveyError) as error:
                if self._last_error is None:
                    log.warning("Cannot send to the broker %s (%s). Trying again.", self._broker, brief(error))
                self._last_error = brief(error)
                time.sleep(_RETRY_S)

    def _serve(self, connection: Connection) -> None:
        health_at = -_HEALTH_S
        while True:
            closing = self._closing.is_set()
            if self._health and time.monotonic() - health_at >= _HEALTH_S:
                health_at = time.monotonic()
                connection.send([("health", {"online": True, "utc": time.time(), **self._health()})])
            sent = self._send_some(connection, closing)
            if self._last_error is not None:
                log.info("The broker %s is back.", self._broker)
                self._last_error = None
            if closing and not sent:
                connection.close()
                self._is_all_sent = True
                return
            connection.idle(0 if sent else _POLL_S)

    def _send_some(self, connection: Connection, closing: bool) -> bool:
        for index, outbox in enumerate(self._outboxes):
            try:
                exists = (outbox.folder / DATABASE).is_file()
                delivery = outbox.next_delivery(is_growing=not (index or closing)) if exists else None
            except (sqlite3.Error, SurveyError) as error:
                if not index:
                    raise
                log.warning("The earlier survey %s is not sent: %s.", outbox.folder, brief(error))
                delivery = None
            if delivery:
                connection.send(delivery.messages)
                outbox.note_delivered(delivery)
                self._progressed = time.monotonic()
                return True
            if index:
                del self._outboxes[index]
                return True
        return False

    def close(self) -> None:
        """Waits for as long as messages get through. Sets `failed` unless all did."""
        self._progressed = time.monotonic()
        self._closing.set()
        while self._thread.is_alive() and time.monotonic() - self._progressed < _PATIENCE_S:
            self._thread.join(0.1)
        if not self._is_all_sent and self._outboxes:
            log.error(
                "Not all has reached the broker (%s). It is saved; send it with: edge-report %s --mqtt URL",
                self._last_error or "it does not answer",
                self._outboxes[0].folder,
            )
        self.failed = not self._is_all_sent


def send_survey(settings: BrokerSettings, survey: Path, again: bool) -> Publisher:
    """Starts to send a stored survey. With `again`, it also sends what the broker has acknowledged."""
    broker = Broker.parse(settings)
    if again:
        Outbox(survey, str(broker)).forget_deliveries()
    return Publisher(broker, [survey])
