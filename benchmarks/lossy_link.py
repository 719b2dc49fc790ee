"""Two new network namespaces, joined only to each other by a link that drops packets. Needs root, `ip` and `nft`.

Run as a program, it is `lorelog` with the API's listening socket inside the namespace that it is given first.
"""

import ctypes
import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

GATEWAY_ADDRESS, DEVICES_ADDRESS = "10.201.0.1", "10.201.0.2"
_RULES = """table inet lossy {{ chain input {{ type filter hook input priority 0
    counter
    numgen random mod 100 < {percent} counter drop
}}; }}"""


@contextmanager
def lossy_link(percent):
    """Yields the gateway's namespace and the devices'. Each drops that share of what it receives."""
    gateway, devices = (f"lorelog-{side}-{os.getpid()}" for side in ("gateway", "devices"))
    with ExitStack() as stack:
        for name in gateway, devices:
            _run(f"ip netns add {name}")
            stack.callback(_run, f"ip netns delete {name}")
        _run(f"ip link add wire netns {gateway} type veth peer name wire netns {devices}")
        for name, address in (gateway, GATEWAY_ADDRESS), (devices, DEVICES_ADDRESS):
            _run(f"ip -n {name} address add {address}/30 dev wire")
            _run(f"ip -n {name} link set wire gso_max_segs 1 up")  # or many segments would share one fate
            _run(f"ip netns exec {name} nft -f -", _RULES.format(percent=percent))
        yield gateway, devices


def dropped_share(namespace):
    listed = json.loads(_run(f"ip netns exec {namespace} nft -j list table inet lossy"))["nftables"]
    steps = [step for item in listed if "rule" in item for step in item["rule"]["expr"]]
    received, dropped = (step["counter"]["packets"] for step in steps if "counter" in step)
    return dropped / received


def _run(command, text=None):
    return subprocess.run(command.split(), input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def _inside(namespace, call):
    """A namespace is entered by one thread, and a socket stays in the one where it was made."""
    with Path("/run/netns", namespace).open() as handle:
        if ctypes.CDLL(None, use_errno=True).setns(handle.fileno(), 0):
            raise OSError(ctypes.get_errno(), "setns")
    return call()


if __name__ == "__main__":
    from lorelog_cli.main import main

    namespace, create_server = sys.argv.pop(1), socket.create_server

    def create_inside(address, **options):
        if address[0] != GATEWAY_ADDRESS:
            return create_server(address, **options)
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(_inside, namespace, lambda: create_server(address, **options)).result()

    socket.create_server = create_inside
    main()
