"""The pure rules that turn events into preferences, facts and habits."""
