"""Pruning plans for the stored scans, what crews are given of them, and the audit."""
