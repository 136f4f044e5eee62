"""Indices and what shapes them: mappings, settings, aliases and templates."""
