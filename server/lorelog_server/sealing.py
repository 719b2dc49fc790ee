"""Values that callers carry for us, and can neither read nor forge: cursors and tokens."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from hashlib import blake2b
from typing import TypeVar

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from lorelog_schemas.errors import Rejected

T = TypeVar("T")


class Sealer:
    """AES-SIV needs no nonce, so one key serves every replica for any number of values."""

    def __init__(self, hash_key: bytes) -> None:
        self._cipher = AESSIV(blake2b(key=hash_key, digest_size=64, person=b"sealing").digest())

    def seal(self, purpose: str, value: object) -> str:
        """The result is safe in a URL, and opens only for the same `purpose`."""
        sealed = self._cipher.encrypt(msgspec.msgpack.encode(value), [purpose.encode()])
        return urlsafe_b64encode(sealed).rstrip(b"=").decode()

    def open(self, purpose: str, text: str, kind: type[T], field: str = "cursor") -> T:
        try:
            plain = self._cipher.decrypt(urlsafe_b64decode(text + "=="), [purpose.encode()])
            return msgspec.msgpack.decode(plain, type=kind)
        except (InvalidTag, ValueError, msgspec.DecodeError):
            raise Rejected(f"`{field}` is not one that this call gave out") from None
