"""Features. Each module here has `ROUTES`, and may have `lifespan(services)`, an async context manager."""
