"""Shrink embeddings for cosine search, and measure the recall that is left.

python examples/shrink_embeddings.py EMBEDDINGS.npy K
"""

import sys

import numpy as np

import prinax


def nearest(queries, documents, count=10):
    similarities = queries @ documents.T / np.linalg.norm(documents, axis=1)
    return np.argpartition(-similarities, count)[:, :count]


embeddings, k = np.load(sys.argv[1]), int(sys.argv[2])
is_query = np.arange(len(embeddings)) % max(len(embeddings) // 500, 10) == 0
queries, documents = embeddings[is_query], embeddings[~is_query]
truth = nearest(queries, documents)

# Cosines are measured from the origin, so centring and whitening both change the neighbours.
for title, options in [
    ("uncentred", {"center": False}),
    ("centred", {}),
    ("whitened", {"whiten": True}),
]:
    model = prinax.fit(documents, k, **options)
    found = nearest(model.transform(queries), model.transform(documents))
    recall = (found[:, :, None] == truth[:, None, :]).any(axis=2).mean()
    print(f"{title}: recall@10 is {recall:.3f} with {k} of {model.n_features} dimensions")
