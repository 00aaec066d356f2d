"""scikit-learn's interfaces, as thin shells."""
