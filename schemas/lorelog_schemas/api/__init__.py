"""The wire types of the HTTP API, one module a feature. The server and the SDK share them."""
