"""The parts of the Sensors page."""
