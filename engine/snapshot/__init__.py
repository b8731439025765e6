"""Scans taken from one spot. Seen from there they are a sharp picture, however much their depth is smeared."""
