"""Keyed hashes, which stand for an id in the ledger and in tombstones without revealing it."""

from hashlib import blake2b


class Hasher:
    """The results are stored for ever, so neither the key nor these recipes may change. Ids never hold NUL."""

    def __init__(self, key: bytes) -> None:
        # Copying a keyed state is cheaper than keying a new one.
        self._event = blake2b(key=key, digest_size=16, person=b"event").copy
        self._owner = blake2b(key=key, digest_size=16, person=b"owner").copy
        self._content = blake2b(key=key, digest_size=8, person=b"content").copy

    def event(self, tenant_id: str, event_id: str) -> bytes:
        state = self._event()
        state.update(f"{tenant_id}\0{event_id}".encode())
        return state.digest()

    def owner(self, tenant_id: str, user_id: str = "") -> bytes:
        """Names a user, or without one the whole tenant."""
        state = self._owner()
        state.update(f"{tenant_id}\0{user_id}".encode())
        return state.digest()

    def content(self, content: bytes) -> bytes:
        state = self._content()
        state.update(content)
        return state.digest()
