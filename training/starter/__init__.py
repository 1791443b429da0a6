"""This package trains the starter's trunk, which runs along a grey strip of rail and maps the marks on it."""
