"""This package tells where the camera was when a frame was taken."""
