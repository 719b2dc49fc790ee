"""Credentials, policy, recall and the HTTP API."""
