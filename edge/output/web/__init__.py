"""What the pages share: templates, scripts and a guarded server."""
