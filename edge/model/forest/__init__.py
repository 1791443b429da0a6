"""The random forest: its node tables, and the two ways to walk them."""
