"""The parts of `lorelog send`: from a file as people keep it to messages for Kafka, in constant memory."""
