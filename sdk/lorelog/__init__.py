"""Long-term user memory for AI agents."""
