"""Reading a video file, and noticing what is damaged or missing in it."""
