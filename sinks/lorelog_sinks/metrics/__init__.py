"""The catalogue of Prometheus metrics, one module for each part. No label ever holds a user id."""
