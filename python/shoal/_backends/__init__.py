"""What holds the data behind a `Database`: this process, the owner of its folder, or a server."""
