"""PCA, and the methods that are built on it. Start with `pca.py`."""
