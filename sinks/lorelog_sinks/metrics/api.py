"""Metrics of the api role."""

from prometheus_client import Counter, Histogram

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
REQUESTS = Counter("lorelog_http_requests", "Requests, by route and status.", ["method", "route", "status"])
REQUEST_SECONDS = Histogram(
    "lorelog_http_request_seconds", "Time until the response begins.", ["method", "route"], buckets=_BUCKETS
)
REFUSALS = Counter("lorelog_refusals", "Refusals, by reason: credential, rate, policy, opa_down.", ["reason"])
for _reason in "credential", "rate", "policy", "opa_down":
    REFUSALS.labels(_reason)  # so that the first refusal shows as an increase
POLICY_SECONDS = Histogram("lorelog_policy_seconds", "Time for OPA to decide.", buckets=_BUCKETS)
AUDIT_SECONDS = Histogram("lorelog_audit_commit_seconds", "Time to commit a group of audit records.", buckets=_BUCKETS)
EVENTS = Counter("lorelog_http_events", "Events written over HTTP: accepted by Kafka, or rejected.", ["outcome"])
