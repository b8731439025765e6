"""The Trim Scheme: rule text, sensor series and past scores in, a cut for each limb out."""
