"""Voxel grids, neighbour maps, and the one sparse convolution."""
