"""Findings and health for a fleet's own systems: MQTT and Prometheus."""
