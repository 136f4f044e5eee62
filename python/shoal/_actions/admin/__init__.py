"""The cluster as a whole: its health, settings, nodes, tasks and backups."""
