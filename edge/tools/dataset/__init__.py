"""This package reads labelled pictures in the layouts in which users have them."""
