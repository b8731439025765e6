"""The learned evaluator. It runs in NumPy; only `training` needs torch, and only `comparison` scikit-learn."""
