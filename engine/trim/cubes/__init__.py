"""Hyperspectral cubes: reading, reflectance, fewer bands and stitching. A cube is only ever read a strip at a time."""
