"""This package holds a random forest's node tables, and turns them into compiled C."""
