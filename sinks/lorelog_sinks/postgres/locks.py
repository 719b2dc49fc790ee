"""The catalogue of advisory locks. Each is the first of two keys; the second is a tenant, or 0."""

from enum import IntEnum


class Lock(IntEnum):
    SCHEMA = 7601  # migrations, and new partitions
    INGEST = 7602  # shared by every batch; held alone to write a tombstone or raise the revision
    NOTIFY = 7603  # the one active sender
    VECTORS = 7604  # per tenant: whoever writes or deletes its vectors
    REINDEX = 7605
    DERIVE = 7606
    ERASURE = 7607
    WEBHOOKS = 7608
