"""Photos of trees: taking them in, finding their branches, and planning them."""
