"""Speed and accuracy targets, measured beside their peers."""
