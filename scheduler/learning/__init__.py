"""The loop in which plans learn from a farm's marks, audits and scores."""
