"""The railedge runtime. Programs start from `edge.inspector.Inspector`."""
