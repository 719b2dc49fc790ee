"""Webhooks: from the outbox to a queue in PostgreSQL, and from there to each endpoint."""
