"""Reading and writing documents by id, one at a time or in bulk."""
