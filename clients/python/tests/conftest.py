"""These tests need a daemon, named by COMPUTERD_URL and COMPUTERD_TOKEN."""

import os
import socket
import socketserver
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from computerd import Client

IDS = {"user_id": "ada", "bot_id": "writer"}


@pytest.fixture
def client():
    with Client() as client:
        yield client


@pytest.fixture
def bot(client):
    return client.open(**IDS)


class Proxy(socketserver.ThreadingTCPServer):
    """A way to the daemon whose connections can be cut."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.sockets = []

    def finish_request(self, request, client_address):
        with socket.create_connection(("127.0.0.1", urlsplit(os.environ["COMPUTERD_URL"]).port)) as daemon:
            self.sockets += [request, daemon]
            threading.Thread(target=self.pump, args=(request, daemon), daemon=True).start()
            self.pump(daemon, request)

    def pump(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def cut(self):
        for one in list(self.sockets):
            with suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def proxy():
    with Proxy() as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield proxy
        proxy.shutdown()


@pytest.fixture
def far_client(proxy):
    with Client(proxy.url) as client:
        yield client


def sh(bot, command):
    ran = bot.exec.run(command=command, timeout_ms=30_000)
    assert ran["exitCode"] == 0, ran["stderr"]
    return ran["stdout"].decode().strip()
