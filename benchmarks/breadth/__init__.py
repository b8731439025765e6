"""Every feature through every door, on a small farm and a large one: python -m benchmarks.breadth"""
