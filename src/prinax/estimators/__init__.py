"""Objects that fit and then transform: scikit-learn's interfaces, and the result of `mds`."""
