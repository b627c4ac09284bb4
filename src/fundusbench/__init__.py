"""Test retinal vessel segmenters on synthetic fundus photographs with exact truth."""
