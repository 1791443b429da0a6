"""This package is the railedge runtime. Programs use it through the package `railedge`."""

__version__ = "0.2.0"
