"""This module defines the options for serving a page and for sending to a broker."""

import argparse
import os
import re
from typing import Optional, Tuple

from edge.output.settings import DEFAULT_HOST, DEFAULT_PORT, Address, BrokerSettings


def add_network_options(parser: argparse.ArgumentParser, page: str) -> "argparse._ArgumentGroup":
    group = parser.add_argument_group("pages and fleets")
    group.add_argument("--serve", action="store_true", help=f"Serve {page}.")
    group.add_argument(
        "--listen",
        type=_host_and_port,
        metavar="[HOST:]PORT",
        help=f"Serve at this address (default: {DEFAULT_HOST}:{DEFAULT_PORT}). "
        "With 0.0.0.0:PORT, a phone that has the token can connect.",
    )
    group.add_argument(
        "--token",
        type=_token,
        help="Protect the page with this password (default: the variable RAILEDGE_TOKEN, or else a new one).",
    )
    group.add_argument(
        "--mqtt", metavar="URL", help="Send findings to the broker at mqtt[s]://[USER:PASSWORD@]HOST[:PORT][/TOPIC]."
    )
    group.add_argument(
        "--mqtt-ca", metavar="FILE", help="Check the broker against this certificate authority (default: the system's)."
    )
    group.add_argument(
        "--device-name", metavar="NAME", help="Name this device in the broker's topics (default: the host's name)."
    )
    return group


def _host_and_port(text: str) -> Tuple[str, Optional[int]]:
    match = re.fullmatch(r"(?:(\[[0-9a-fA-F:]+\]|[\w.-]*):)?([0-9]{1,5})|([\w.-]*[a-zA-Z.][\w.-]*)", text)
    if not match or int(match.group(2) or 0) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not PORT, HOST or HOST:PORT")
    host, port = match.group(1) or match.group(3) or DEFAULT_HOST, match.group(2)
    return host.strip("[]"), int(port) if port else None


def _token(text: str) -> str:
    if not re.fullmatch(r"[!-~]+", text):
        raise argparse.ArgumentTypeError("a token is ASCII, with no spaces")
    return text


def wants_server(arguments: argparse.Namespace) -> bool:
    return bool(arguments.serve or arguments.listen)


def address(arguments: argparse.Namespace) -> Address:
    token = arguments.token or os.environ.get("RAILEDGE_TOKEN")
    return Address(*(arguments.listen or ()))._replace(token=token and _token(token))


def broker_settings(arguments: argparse.Namespace) -> Optional[BrokerSettings]:
    return BrokerSettings(arguments.mqtt, arguments.mqtt_ca, arguments.device_name) if arguments.mqtt else None
