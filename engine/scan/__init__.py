"""Point clouds: files, frames and tiles."""
