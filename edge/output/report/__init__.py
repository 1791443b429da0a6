"""This package presents a survey as tables and maps."""
