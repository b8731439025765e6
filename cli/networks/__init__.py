"""What `train` and `evaluate` do for each network. A module names the options that it TAKES."""
