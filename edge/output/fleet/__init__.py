"""Findings and health for a fleet's own systems, over MQTT."""
