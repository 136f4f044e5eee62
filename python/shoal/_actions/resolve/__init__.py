"""From the names in a request to indices and shards."""
