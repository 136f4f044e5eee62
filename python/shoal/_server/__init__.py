"""The route table on HTTP, over TCP or a Unix socket, with authentication and limits."""
