"""The pomarium command."""
