"""Classical MDS: the eigenvectors of a double-centred matrix."""
