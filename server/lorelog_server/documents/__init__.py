"""From an uploaded file to passages."""
