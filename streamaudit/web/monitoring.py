"""Serves `/metrics`, `/-/healthy` and `/-/ready`."""

import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from threading import Thread
from wsgiref.simple_server import WSGIRequestHandler, make_server
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import CollectorRegistry, make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer

from streamaudit.config import split_address
from streamaudit.errors import StreamauditError


class _QuietHandler(WSGIRequestHandler):
    timeout = 30

    def log_message(self, format: str, *args: object) -> None:
        """A request's line is the client's text, which does not belong in our log."""


@contextmanager
def serve_monitoring(
    listen: str, registry: CollectorRegistry, is_ready: Callable[[], bool]
) -> Iterator[str]:
    """Serve from a thread, and give the address."""
    metrics = make_wsgi_app(registry)

    def application(environ: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        match environ["PATH_INFO"]:
            case "/metrics":
                return list(metrics(environ, respond))
            case "/-/healthy":
                status = "200 OK"
            case "/-/ready":
                status = "200 OK" if is_ready() else "503 Service Unavailable"
            case _:
                status = "404 Not Found"
        respond(status, [("Content-Type", "text/plain")])
        return [status.encode() + b"\n"]

    host, port = split_address(listen)

    class Server(ThreadingWSGIServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    try:
        server = make_server(host, port, application, Server, _QuietHandler)
    except OSError as error:
        raise StreamauditError(
            f"http.listen: cannot listen on {listen}: {error.strerror}"
        ) from None
    with server:
        Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield f"{listen.rpartition(':')[0]}:{server.server_port}"
        finally:
            server.shutdown()
