"""Live cameras: opening them, and noticing when they stop."""
