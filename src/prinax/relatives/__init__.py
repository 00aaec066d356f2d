"""Classical MDS and kernel PCA: the eigenvectors of a double-centred matrix."""
