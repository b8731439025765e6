"""Backups: the records and the stored files together, in one form for both databases."""
