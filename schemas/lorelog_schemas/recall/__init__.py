"""The pure rules of recall: language, token budget and the prompt block."""
