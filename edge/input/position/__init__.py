"""Where the camera was when a frame was taken."""
