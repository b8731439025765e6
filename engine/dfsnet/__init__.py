"""DFSNet (Sensors, 2024): eight classes from sparse, colourless LiDAR."""
