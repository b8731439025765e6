"""Prunings, and their scores from the stored readings."""
