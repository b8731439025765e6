"""Blocks, their trees and their surveys."""
