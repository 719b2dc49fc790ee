"""One module for each command. Its `app` is imported only when that command runs, so that all start quickly."""
