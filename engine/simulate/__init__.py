"""Labelled orchard rows, seen through models of real scanners."""
