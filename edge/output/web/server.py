"""This module serves an app to its owner alone: on loopback, or behind a token, and never from another site."""

import hmac
import ipaddress
import logging
import secrets
import socket
import threading
from typing import Any, Optional
from urllib.parse import quote, urlsplit

import flask
from werkzeug.serving import WSGIRequestHandler, make_server

from edge.output.settings import DEFAULT_PORT, Address
from edge.output.web.pages import render
from engines.errors import RailedgeError, brief

log = logging.getLogger(__name__)

_MAX_REQUEST_BYTES = 100_000
_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_loopback(host: Optional[str]) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class _QuietHandler(WSGIRequestHandler):
    timeout = 30  # an idle connection does not keep its thread

    def log(self, *_: Any) -> None:
        """A request's line may hold the token."""


class Server:
    """Serves `app` from threads of its own until it is closed. It logs its address under `title`."""

    def __init__(self, app: flask.Flask, address: Address, title: str) -> None:
        self._token = address.token or (None if is_loopback(address.host) else secrets.token_urlsafe(16))
        self._is_own_token = bool(address.token)
        with _listening(address) as listener:
            port = listener.getsockname()[1]
            self._server = make_server(address.host, port, app, True, 1, _QuietHandler, fd=listener.fileno())
        self._cookie = f"railedge-{port}"
        app.config["MAX_CONTENT_LENGTH"] = _MAX_REQUEST_BYTES
        app.before_request(self._guard)
        app.after_request(_with_headers)
        host = f"{socket.gethostname()}.local" if address.host in ("0.0.0.0", "::") else address.host
        self.url = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
        self.private_url = self.url + (f"?token={quote(self._token, safe='')}" if self._token else "")
        if address.token:  # the owner's own token is not written to a log
            log.info("%s, which asks for your token: %s", title, self.url)
        else:
            log.info("%s: %s", title, self.private_url)
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()

    def _guard(self) -> Any:
        request = flask.request
        # Another site's name can be made to point at loopback.
        if not self._token and not is_loopback(urlsplit(f"//{request.host}").hostname):
            return "Open this page as localhost or 127.0.0.1.\n", 403
        origin, is_visit = request.headers.get("Origin"), request.method == "GET" and request.path == "/"
        is_foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin") and not is_visit
        if is_foreign or (origin is not None and origin.partition("://")[2] != request.host):
            return "Another site may not use this page.\n", 403
        if request.method not in ("GET", "HEAD") and not request.is_json:  # which no plain form can send
            return "Send JSON.\n", 415
        return self._check_token(request) if self._token else None

    def _check_token(self, request: flask.Request) -> Any:
        def fits(given: Optional[str]) -> bool:
            return hmac.compare_digest((given or "").encode(), (self._token or "").encode())

        if fits(request.cookies.get(self._cookie)) or fits(request.headers.get("Authorization", "")[len("Bearer ") :]):
            return None
        if not fits(request.args.get("token")):
            if request.path == "/":
                return render("token.html", is_own=self._is_own_token, data={}), 401
            return "This page needs its token. Load it again, or send `Authorization: Bearer TOKEN`.\n", 401
        flask.after_this_request(self._remember)
        return None

    def _remember(self, response: Any) -> Any:
        response.set_cookie(self._cookie, self._token, httponly=True, samesite="Lax")
        return response

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()


def _with_headers(response: flask.Response) -> flask.Response:
    response.headers.update(_HEADERS)
    return response


def _listening(address: Address) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in address.host else socket.AF_INET)
    if not hasattr(socket, "SO_EXCLUSIVEADDRUSE"):  # on Windows, this would let two programs share a port
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    for port in (DEFAULT_PORT, 0) if address.port is None else (address.port,):
        try:
            listener.bind((address.host, port))
            listener.listen()
            return listener
        except (OSError, UnicodeError) as error:
            failure = f"Cannot listen on {address.host}:{port} ({brief(error)}). Choose another --listen."
    listener.close()
    raise RailedgeError(failure)
