"""Results as files, for the command and the pages alike."""
