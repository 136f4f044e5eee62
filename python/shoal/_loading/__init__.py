"""Loading files, Python objects and Kafka topics into indices."""
