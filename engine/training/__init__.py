"""Weights from labelled scans, and the measures of how good they are."""
