"""A private certificate authority, and a server's certificate from it."""

import os
import ssl
import subprocess
from typing import NamedTuple


class Certificate(NamedTuple):
    authority: os.PathLike
    file: os.PathLike
    key: os.PathLike

    def server_context(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.file, self.key)
        return context


def certificate(folder):
    """For 127.0.0.1, and for no name."""
    new = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]
    authority = [
        "-subj",
        "/CN=test authority",
        "-keyout",
        "ca.key",
        "-out",
        "ca.crt",
        "-addext",
        "keyUsage=keyCertSign",
    ]
    server = ["-subj", "/CN=server", "-keyout", "server.key", "-out", "server.crt", "-CA", "ca.crt", "-CAkey", "ca.key"]
    extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    for options in authority, server + extensions:
        subprocess.run(new + options, cwd=folder, check=True, capture_output=True)
    return Certificate(folder / "ca.crt", folder / "server.crt", folder / "server.key")
