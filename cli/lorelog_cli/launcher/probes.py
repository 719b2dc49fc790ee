"""Asks a server whether it is ready, without its driver and without any proxy."""

import http.client
import socket

from lorelog_cli.launcher.home import HOST

TIMEOUT_SECONDS = 2


def http_ok(port: int, path: str, host: str = HOST) -> bool:
    connection = http.client.HTTPConnection(host, port, timeout=TIMEOUT_SECONDS)
    try:
        connection.request("GET", path)
        return connection.getresponse().status == http.client.OK
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()


def answers(port: int, request: bytes) -> bool:
    try:
        with socket.create_connection((HOST, port), timeout=TIMEOUT_SECONDS) as connection:
            connection.sendall(request)
            return bool(connection.recv(4096))
    except OSError:
        return False
