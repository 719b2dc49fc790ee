"""PostgreSQL, Kafka administration, the vector stores and the encoder."""
