"""Forgetting and erasure, as the API does them."""
