"""Wire types, settings and pure rules."""
