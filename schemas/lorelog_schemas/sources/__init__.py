"""Reading what other systems already produce: CloudEvents, Segment messages, and any JSON through a field map."""
