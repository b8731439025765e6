"""From a scan to skeletons, light, cuts and their audit. Nothing here loads numba or torch by itself."""
