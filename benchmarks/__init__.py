"""This package measures the speed and accuracy targets beside their peers."""
