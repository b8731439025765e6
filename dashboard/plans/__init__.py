"""Pieces of the pruning plan and audit pages."""
