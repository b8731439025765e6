"""The demo orchard."""
