"""These tools measure things: they read labelled sets, evaluate bundles, time the pipeline and check a machine."""
