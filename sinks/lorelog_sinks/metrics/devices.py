"""Metrics of the gateway and of webhooks."""

from prometheus_client import Counter, Gauge

STREAMS = Gauge("lorelog_streams", "Change streams that are open.")
STREAMED = Counter("lorelog_streamed_changes", "Changes sent on streams.")
STREAMS_ENDED = Counter(
    "lorelog_streams_ended", "Streams that the gateway ended: slow, credential, refused, unavailable.", ["reason"]
)
WEBHOOK_ATTEMPTS = Counter("lorelog_webhook_attempts", "Requests, by outcome: delivered, limited, failed.", ["outcome"])
WEBHOOKS_ABANDONED = Counter("lorelog_webhook_deliveries_abandoned", "Deliveries that are no longer retried.")
