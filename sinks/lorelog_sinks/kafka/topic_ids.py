"""A topic's id, which shows that it was created anew. aiokafka stops at Metadata v5, and ids came with v10."""

import struct
from typing import Any

from aiokafka.errors import for_code
from aiokafka.protocol import api, types

_TEXT = types.CompactString("utf-8")
_TAGS = ("tags", types.TaggedFields)
_ID = (("id_high", types.Int64), ("id_low", types.Int64))


class _Answer(api.Response):  # type: ignore[misc]
    """Reads only as far as the first topic's id."""

    API_KEY = 3
    API_VERSION = 10
    SCHEMA = types.Schema(
        ("throttle_ms", types.Int32),
        (
            "brokers",
            types.CompactArray(("id", types.Int32), ("host", _TEXT), ("port", types.Int32), ("rack", _TEXT), _TAGS),
        ),
        ("cluster_id", _TEXT),
        ("controller_id", types.Int32),
        ("topic_count", types.UnsignedVarInt32),
        ("error_code", types.Int16),
        ("name", _TEXT),
        *_ID,
    )


class _Question(api.RequestStruct):  # type: ignore[misc]
    API_KEY = 3
    API_VERSION = 10
    FLEXIBLE_VERSION = True
    RESPONSE_TYPE = _Answer
    SCHEMA = types.Schema(
        ("topics", types.CompactArray(*_ID, ("name", _TEXT), _TAGS)),
        ("allow_creation", types.Boolean),
        ("with_cluster_operations", types.Boolean),
        ("with_topic_operations", types.Boolean),
        _TAGS,
    )


class _Request(api.Request[_Question]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, topic: str) -> None:
        self._topic = topic

    def build(self, question: type[_Question]) -> _Question:
        return question([(0, 0, self._topic, {})], False, False, False, {})


async def fetch_topic_id(client: Any, topic: str) -> bytes:
    answer = await client.send(client.get_random_node(), _Request(topic))
    if answer.error_code:
        raise for_code(answer.error_code)(topic)
    return struct.pack(">qq", answer.id_high, answer.id_low)
