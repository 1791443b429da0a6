"""This package does edge-archive's work: a survey for each recording under a folder, on many workers."""
