"""This package trains the three small networks that find rails. Run it as `python -m training.finder`."""
