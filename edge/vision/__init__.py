"""This package finds the rails in a frame, cuts tiles along them, and follows their motion."""
