"""From counts to decisions: calibration, forecast and thinning."""
