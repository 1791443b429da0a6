"""This package reads frames and positions from photos, videos, cameras and receivers."""
