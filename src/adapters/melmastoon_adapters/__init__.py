"""What serves the core's ports: stores, brokers, providers and local methods."""
