"""Finding the rails in a frame, cutting tiles along them, and following their motion."""
