"""From counts to the crop."""
