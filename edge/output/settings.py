"""These settings say where an inspection's results are shown and sent."""

from pathlib import Path
from typing import NamedTuple, Optional

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 8471


class Address(NamedTuple):
    """Says where a page is served."""

    host: str = DEFAULT_HOST
    port: Optional[int] = None  # None: the usual one, or any if that is taken
    token: Optional[str] = None


class ViewSettings(NamedTuple):
    """Says which live views are wanted."""

    show: bool = False  # in a window, or else in the browser
    serve: bool = False
    address: Address = Address()
    save_video: Optional[Path] = None

    @property
    def is_wanted(self) -> bool:
        return bool(self.show or self.serve or self.save_video)


class BrokerSettings(NamedTuple):
    """Says which MQTT broker gets the findings."""

    url: str
    authority: Optional[str] = None  # a file with the certificate authority
    device_name: Optional[str] = None
