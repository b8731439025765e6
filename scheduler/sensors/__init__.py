"""Sensors, their places and their readings, by whichever door they come."""
