"""Kafka: the topics, the consumer, the outbox's publisher, and the daemon's loop."""
