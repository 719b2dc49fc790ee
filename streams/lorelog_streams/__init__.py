"""The pipeline's roles."""
