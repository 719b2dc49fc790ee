"""Administration of the topics, and what they hold. Sending is in the SDK, and consuming in `lorelog_streams`."""
