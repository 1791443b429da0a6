"""This package defines the map that a strip trunk gives, and pools it for the forest."""
