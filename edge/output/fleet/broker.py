"""This module keeps one connection to an MQTT broker."""

import json
import re
import socket
import ssl
import time
from typing import Any, Callable, Dict, Iterable, NamedTuple, Optional, Tuple
from urllib.parse import unquote, urlsplit

from paho.mqtt import client as paho

from edge.output.settings import BrokerSettings
from engines.errors import RailedgeError, brief

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_ANSWER_S, _KEEP_ALIVE_S = 10.0, 30
_OFFLINE = {"online": False}


class Broker(NamedTuple):
    """This is the address of a broker, with the login and the topic that this device sends under."""

    host: str
    port: int
    tls: Optional[ssl.SSLContext]
    user: Optional[str]
    password: Optional[str]
    topic: str

    @classmethod
    def parse(cls, settings: BrokerSettings) -> "Broker":
        url, authority, device = settings
        try:
            parts = urlsplit(url)
            port, prefix = parts.port or _PORTS[parts.scheme], unquote(parts.path).strip("/") or "railedge"
            if parts.scheme not in _PORTS or not parts.hostname or re.search("[+#@]", prefix) or re.search("[?#]", url):
                raise ValueError
        except (ValueError, KeyError):
            shape = "mqtt[s]://[USER:PASSWORD@]HOST[:PORT][/TOPIC]"
            raise RailedgeError(f"--mqtt is not {shape}. In a password, write / ? # as %2F %3F %23.") from None
        if authority and parts.scheme != "mqtts":
            raise RailedgeError("--mqtt-ca is for TLS. Start the address with mqtts://")
        try:
            tls = ssl.create_default_context(cafile=authority) if parts.scheme == "mqtts" else None
        except OSError as error:
            raise RailedgeError(f"Cannot use the certificate {authority} ({brief(error)}). Give a PEM file.") from error
        user, password = (part and unquote(part) for part in (parts.username, parts.password))
        name = re.sub(r"[^\w.-]", "_", device or socket.gethostname())
        return cls(parts.hostname, port, tls, user, password, f"{prefix}/{name}")

    def __str__(self) -> str:
        return f"{self.host}:{self.port}/{self.topic}"


class Connection:
    """This is an open connection to a broker, which one thread uses.

    Every failure is an OSError, after which a new one is needed.
    """

    def __init__(self, broker: Broker, with_health: bool) -> None:
        self._topic, self._with_health = broker.topic, with_health
        version = [paho.CallbackAPIVersion.VERSION2] if hasattr(paho, "CallbackAPIVersion") else []
        self._client = client = paho.Client(*version)  # type: ignore[arg-type]
        self._answer: Any = None
        client.on_connect = self._answered
        if broker.user:
            client.username_pw_set(broker.user, broker.password)
        if broker.tls:
            client.tls_set_context(broker.tls)
        if with_health:
            client.will_set(f"{broker.topic}/health", json.dumps(_OFFLINE), qos=1, retain=True)
        try:
            client.connect(broker.host, broker.port, _KEEP_ALIVE_S)
        except ValueError as error:  # under Python 3.6, a certificate for another name
            raise OSError(str(error)) from error
        self._wait(lambda: self._answer == 0)

    def _answered(self, _client: Any, _data: Any, _flags: Any, answer: Any, *_: Any) -> None:
        self._answer = answer

    def send(self, messages: Iterable[Tuple[str, Dict[str, Any]]]) -> None:
        """Returns once the broker has acknowledged them all. Each is retained, as the latest word on its topic."""
        sent = [
            self._client.publish(f"{self._topic}/{topic}", json.dumps(content) if content else "", qos=1, retain=True)
            for topic, content in messages
        ]
        if any(each.rc for each in sent):
            raise OSError("the connection was lost")
        for each in sent:
            self._wait(each.is_published)

    def idle(self, seconds: float) -> None:
        if self._client.loop(seconds):
            refused = self._answer is not None and self._answer != 0
            raise OSError(paho.connack_string(self._answer) if refused else "the connection was lost")

    def _wait(self, is_done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _ANSWER_S
        while not is_done():
            self.idle(0.1)
            if time.monotonic() > deadline:
                raise OSError("the broker does not answer")

    def close(self) -> None:
        if self._with_health:
            self.send([("health", _OFFLINE)])
        self._client.disconnect()
