"""A survey as tables and maps."""
