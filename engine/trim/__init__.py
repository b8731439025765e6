"""Trim-SegTransformer: branches from images, and plans that learn."""
