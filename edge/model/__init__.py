"""What a deployable model is made of, and how it is read from disk."""
