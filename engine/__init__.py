"""Computation: arrays and DataFrames in, the same out."""
