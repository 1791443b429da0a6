"""This package opens live cameras, and notices when they stop."""
