"""This package holds the device commands. They import the heavy libraries late, so that --help is instant."""
