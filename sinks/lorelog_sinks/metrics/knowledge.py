"""Metrics of the derive role."""

from prometheus_client import Counter, Gauge

DERIVED = Counter("lorelog_derived_events", "Events folded into preferences and facts.")
REQUESTS = Counter("lorelog_extraction_requests", "Requests to the model, by outcome: ok, busy, broken.", ["outcome"])
FINDINGS = Counter("lorelog_extraction_findings", "What the model found, by outcome: kept, unfounded.", ["outcome"])
MESSAGES = Gauge("lorelog_extraction_messages", "Messages without a result, by state: waiting, failed.", ["state"])
