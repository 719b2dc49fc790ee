"""The client's gRPC stubs without the rest of it, which is slow to import and which a search does not need."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec, module_from_spec


@contextmanager
def _skipping_init(package: str) -> Iterator[None]:
    """Within the block, parts of the package load without its `__init__`. A later import of it starts afresh."""
    if package in sys.modules or (spec := find_spec(package)) is None:
        yield
        return
    sys.modules[package] = module_from_spec(spec)
    try:
        yield
    finally:
        for name in list(sys.modules):
            if name.partition(".")[0] == package:
                del sys.modules[name]


with _skipping_init("weaviate"):
    from weaviate.proto.v1 import (
        aggregate_pb2,
        base_pb2,
        batch_delete_pb2,
        batch_pb2,
        search_get_pb2,
        weaviate_pb2_grpc,
    )

__all__ = ["aggregate_pb2", "base_pb2", "batch_delete_pb2", "batch_pb2", "search_get_pb2", "weaviate_pb2_grpc"]
