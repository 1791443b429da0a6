"""Reading a photo and its tags."""
