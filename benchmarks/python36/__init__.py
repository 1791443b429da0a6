"""These modules run on the Nano's Python, for the part `nano`."""
