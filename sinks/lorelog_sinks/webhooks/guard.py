"""Where webhooks may be sent. Tenants choose the URLs, and must not reach the operator's network through them."""

import re
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from yarl import URL

from lorelog_schemas.errors import Halt, Rejected

Address = IPv4Address | IPv6Address
_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Not public, though `is_global` says so in some versions of Python: Azure's host agent, protocol assignments,
# and tunnels that lead to any IPv4 address.
_SPECIAL = [ip_network(n) for n in ("168.63.129.16/32", "192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16")]
_UNPRINTABLE = re.compile(r"[\x00-\x20\x7f]")
_SETTING = "LORELOG_WEBHOOK_ALLOWED_NETWORKS"


class Guard:
    def __init__(self, allowed_networks: Iterable[str]) -> None:
        try:
            self._allowed = [ip_network(network) for network in allowed_networks]
        except ValueError as error:
            raise Halt(f"{_SETTING} is not valid: {error}") from None

    def check_url(self, text: str) -> URL:
        """What can be told without a look-up. A name is judged each time that it is connected to."""
        try:
            url = URL(text)
            host = (url.raw_host or "").encode("idna").decode()
        except ValueError:
            raise Rejected("the URL cannot be read") from None
        if url.scheme not in ("http", "https") or not host or not url.port or _UNPRINTABLE.search(text):
            raise Rejected("the URL must begin with https:// and a host, and hold no space")
        if url.user is not None or url.password is not None:
            raise Rejected("the URL must hold no user name or password")
        if _is_address(host):
            self.check_address(host, secure=url.scheme == "https")
        elif url.scheme == "http" and not self._allowed:
            raise Rejected(f"the URL must use https, unless the operator lists its network in {_SETTING}")
        return url

    def check_address(self, text: str, *, secure: bool) -> None:
        """The message leaves the address out: a tenant must not learn what an internal name resolves to."""
        address = _unwrapped(ip_address(text))
        if any(address in network for network in self._allowed):
            return
        if not is_public(address):
            raise Rejected(f"the address is private, and the operator has not listed it in {_SETTING}")
        if not secure:
            raise Rejected("the URL must use https, because its address is public")


def is_public(address: Address) -> bool:
    if address.version == 6 and address not in _UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in network for network in _SPECIAL)


def _unwrapped(address: Address) -> Address:
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return IPv4Address(address.packed[-4:])
        return address.ipv4_mapped or address
    return address


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
