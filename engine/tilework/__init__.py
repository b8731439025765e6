"""Run a network on a scan's tiles: in threads or on a cluster, and not twice."""
