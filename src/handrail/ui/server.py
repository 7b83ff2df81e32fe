"""A read-only server on loopback.

The token is the first part of every path. A cookie would do worse: browsers send it to every
port of the host, and so to other users' servers.
"""

import secrets
import sys
import threading
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qsl

from handrail.records.failures import HandrailError
from handrail.records.settings import Settings
from handrail.store.base import Store, StoreError
from handrail.system.redaction import Redactor
from handrail.ui.live import LivePages
from handrail.ui.page import content_policy, render


class Server(ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True

    def __init__(self, settings: Settings, store: Store, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self._turn = threading.Lock()
        self._token = secrets.token_urlsafe(24)
        pages = LivePages(settings, store)
        self._pages = {
            "": pages.runs,
            "run": pages.run,
            "lane": pages.lane,
            "step": pages.step,
            "rates": pages.rates,
        }
        self.url = f"http://127.0.0.1:{self.server_address[1]}/{self._token}/"

    def answer(self, host: str, target: str) -> tuple[int, str]:
        # Any port will do, as through an SSH tunnel. Any other name is DNS rebinding.
        if host.lower().partition(":")[0] not in ("127.0.0.1", "localhost"):
            return _problem(403, "This server answers only to 127.0.0.1 and localhost.")
        path, _, query = target.partition("?")
        token, slash, name = path[1:].partition("/")
        if not (slash and secrets.compare_digest(token.encode(), self._token.encode())):
            return _problem(403, "Open the whole address that `handrail ui` printed.")
        if name not in self._pages:
            return _problem(404, "There is no such page.")
        try:
            with self._turn:
                return 200, self._pages[name](dict(parse_qsl(query)))
        except HandrailError as error:
            return _problem(500 if isinstance(error, StoreError) else 404, str(error))

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a tab was closed
            super().handle_error(request, client_address)


def _problem(code: int, message: str) -> tuple[int, str]:
    return code, render("problem", None, redactor=Redactor.from_environment(), message=message)


class _Handler(BaseHTTPRequestHandler):
    """Every other method is refused by the base class."""

    server: Server
    timeout = 30

    def do_GET(self) -> None:
        code, page = self.server.answer(self.headers.get("Host", ""), self.path)
        body = page.encode()
        self.send_response(code)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", f"{content_policy()}; frame-ancestors 'none'")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Referrer-Policy", "no-referrer")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Paths hold the token."""
