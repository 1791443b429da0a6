"""A run, or a user's own trunk and forest, to a bundle."""
