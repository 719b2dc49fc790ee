"""Derived knowledge in PostgreSQL, and the endpoint that extracts it from messages."""
