"""Each call of the API, written once for both clients."""
