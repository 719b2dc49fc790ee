"""The profile, and what a request brings to mind."""
