"""Which way is up in a scan, and how long its unit is, from the shape of what it shows."""
