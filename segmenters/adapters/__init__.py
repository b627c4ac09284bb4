"""Segmenters that wrap the user's own code, network, program or finished predictions."""
