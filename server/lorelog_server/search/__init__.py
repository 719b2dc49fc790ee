"""Hybrid search of one person's memory: keywords, meaning and conversation. `engine.Searcher` is the way in."""
