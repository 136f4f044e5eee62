"""Writing, deleting or copying whatever a query matches."""
