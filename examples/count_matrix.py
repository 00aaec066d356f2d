"""From a sparse matrix of counts, with a column for each cell, to scores.

python examples/count_matrix.py matrix.mtx scores.csv
"""

import sys

import numpy as np
from scipy import io, sparse

import prinax

counts = sparse.csr_array(io.mmread(sys.argv[1], spmatrix=False).T)
depths = np.maximum(counts.sum(axis=1), 1)
expression = (sparse.diags_array(np.median(depths) / depths) @ counts).log1p()

# Centring and scaling happen inside the products, so the matrix stays sparse.
model = prinax.fit(expression, min(50, *counts.shape), scale=True)
print(model)
prinax.analyze(model, expression).scores.save(sys.argv[2])
