"""Metrics of recall."""

from prometheus_client import Counter

PROFILE_CACHE = Counter("lorelog_profile_cache", "Profiles looked for in Redis, by outcome: hit, miss.", ["outcome"])
