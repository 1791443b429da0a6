"""This package defines what a deployable model is made of, and reads it from the disk."""
