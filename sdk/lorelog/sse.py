"""Reading server-sent events."""

from typing import NamedTuple


class Frame(NamedTuple):
    id: str | None
    data: bytes | None


class FrameReader:
    """Takes a stream's bytes in any pieces. A frame that the connection's end cuts short is never returned."""

    def __init__(self) -> None:
        self._rest = b""
        self._id: str | None = None
        self._data: list[bytes] = []

    def feed(self, piece: bytes) -> list[Frame]:
        *lines, self._rest = (self._rest + piece).split(b"\n")
        frames = []
        for line in lines:
            name, colon, value = line.removesuffix(b"\r").partition(b":")
            if name == b"id":
                self._id = value.removeprefix(b" ").decode()
            elif name == b"data":
                self._data.append(value.removeprefix(b" "))
            elif not name and not colon:
                frames.append(Frame(self._id, b"\n".join(self._data) if self._data else None))
                self._id, self._data = None, []
        return frames
