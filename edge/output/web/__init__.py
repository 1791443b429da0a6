"""This package holds what the pages share: templates, scripts and a guarded server."""
