"""The parts of the Crop page."""
