"""RabbitMQ through aiormq."""
