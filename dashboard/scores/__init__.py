"""The parts of the pages on pruning scores."""
