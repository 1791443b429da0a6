"""This package sends findings and health to a fleet's own systems, over MQTT."""
