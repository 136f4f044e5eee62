"""Readers of files and topics. They yield chunks and never write."""
