"""Lorelog in agent frameworks. Each takes a blocking `Client`, which works in any thread and under any event loop."""
