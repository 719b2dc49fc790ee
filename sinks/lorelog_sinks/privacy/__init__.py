"""Links, export, forgetting, erasure and retention, and the journal that carries them over a restore."""
