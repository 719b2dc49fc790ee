"""The gateway's settings."""

from lorelog_schemas.api.changes import HEARTBEAT_SECONDS
from lorelog_schemas.settings import Count, Seconds, Section


class StreamSettings(Section, frozen=True):
    stream_limit: Count = 20_000  # in each process
    stream_limit_per_user: Count = 100  # for credentials that are bound to a user
    stream_heartbeat: Seconds = HEARTBEAT_SECONDS
    stream_stall: Seconds = 30  # how long a client may take nothing
    stream_decision_age: Seconds = 15  # No change is sent on an older decision of the policy.
