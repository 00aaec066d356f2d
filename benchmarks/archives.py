"""Size against error beside float codes, 8-bit codes, zfp, AVIF and faiss.

python benchmarks/archives.py SCRATCH_FOLDER IMAGE_FOLDER

Needs faiss-cpu, zfpy, Pillow, PyTorch and transformers, which fetches all-MiniLM-L6-v2.
"""

import io
import sys
from pathlib import Path

import faiss
import numpy as np
import zfpy
from measure import best_time, print_table, process
from PIL import Image, ImageDraw
from workloads import decaying, fashion_mnist, glosses

import prinax
from prinax.charts import Chart
from prinax.charts.chart import THEME
from prinax.charts.coloring import PALETTE
from prinax.charts.marks import quantity

SCRATCH, IMAGES = map(Path, sys.argv[1:3])
ARCHIVE = SCRATCH / "data.pcz"
METHODS = ["prinax", "float32 codes", "8-bit codes", "zfp", "AVIF", "faiss"]


def embeddings():
    """Every twelfth WordNet gloss, as unit vectors."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    if not (path := SCRATCH / "glosses.npy").exists():
        name = "sentence-transformers/all-MiniLM-L6-v2"
        texts, parts = sorted(glosses()[::12], key=len), []
        tokenizer, network = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name)
        for first in range(0, len(texts), 128):
            batch = tokenizer(texts[first : first + 128], padding=True, return_tensors="pt")
            with torch.no_grad():
                states = network(**batch).last_hidden_state * batch["attention_mask"][..., None]
            parts.append(torch.nn.functional.normalize(states.sum(1)).numpy())
        np.save(path, np.concatenate(parts))
    return np.load(path)


def smooth_field():
    """A Gaussian random field in three dimensions, with a row for each slice."""
    shape = (64, 128, 128)
    waves = sum(np.square(axis) for axis in np.meshgrid(*map(np.fft.fftfreq, shape), indexing="ij"))
    noise = np.fft.fftn(np.random.default_rng(0).standard_normal(shape))
    return np.fft.ifftn(noise * np.exp(-waves / 0.06**2)).real.astype(np.float32)


def measured(data, keeps):
    """(method, bytes, the rows that come back), with axes and means counted in the bytes."""
    rows = data.reshape(len(data), -1)
    whole = prinax.fit(rows)
    for keep in keeps:
        yield "prinax", prinax.compress(data, ARCHIVE, keep).size, prinax.decompress(ARCHIVE)
        model = whole.truncate(keep)
        codes, fixed = model.transform(rows), 4 * (model.components.size + model.n_features)
        yield "float32 codes", 4 * codes.size + fixed, model.inverse_transform(codes)
        low, step = codes.min(axis=0), np.ptp(codes, axis=0) / 255
        rounded = np.rint((codes - low) / step) * step + low
        yield "8-bit codes", codes.size + fixed, model.inverse_transform(rounded)
    for power in range(-4, 5):
        tolerance = float(data.std()) * 2.0**power
        packed = zfpy.compress_numpy(data.astype(np.float32), tolerance=tolerance)
        yield "zfp", len(packed), zfpy.decompress_numpy(packed)
    if data.dtype == np.uint8:
        yield from as_avif(data)
    elif data.ndim == 2:
        yield from as_faiss_codes(data)


def as_avif(images):
    """Grey mosaics of 100 x 100 images. Pillow cannot read back one mosaic of them all."""
    height, width = images.shape[1:]
    sheets = images.reshape(-1, 100, 100, height, width).swapaxes(2, 3)
    for quality in (10, 16, 20, 26, 40, 60):
        size, rebuilt = 0, []
        for sheet in sheets:
            mosaic = Image.fromarray(sheet.reshape(100 * height, 100 * width))
            mosaic.save(file := io.BytesIO(), "AVIF", quality=quality, subsampling="4:0:0")
            size += file.getbuffer().nbytes
            rebuilt.append(np.asarray(Image.open(file).convert("L")).reshape(sheet.shape))
        yield "AVIF", size, np.swapaxes(rebuilt, 2, 3)


def as_faiss_codes(vectors):
    """Product quantisation, with its code books counted."""
    for kind in ("PQ48np", "PQ96np", "PQ128np", "PQ192x6np", "PQ192np"):
        index = faiss.index_factory(vectors.shape[1], kind)
        index.pq.cp.min_points_per_centroid = 1  # or it warns, for each part of each index
        index.train(vectors)
        index.add(vectors)
        yield "faiss", len(faiss.serialize_index(index)), index.reconstruct_n(0, len(vectors))


def recall(vectors, found):
    """The share of each of 1,000 rows' ten nearest others, by dot product, that `found` keeps."""

    def nearest(rows):
        products = rows[:: len(rows) // 1000] @ rows.T
        np.fill_diagonal(products[:, :: len(rows) // 1000], -np.inf)
        return np.argpartition(-products, 10)[:, :10]

    pairs = zip(nearest(vectors), nearest(found), strict=True)
    return np.mean([len({*true} & {*kept}) for true, kept in pairs]) / 10


def search(vectors):
    table = []
    for keep, center in ((0.95, True), (0.95, False), (0.98, False), (0.995, False)):
        archive = prinax.compress(vectors, ARCHIVE, keep, center=center)
        found = f"{recall(vectors, archive.codes()):.3f}"
        table.append((f"keep={keep}, center={center}", f"{archive.size / len(vectors):.0f}", found))
    for _method, size, rebuilt in as_faiss_codes(vectors):
        table.append(("faiss", f"{size / len(vectors):.0f}", f"{recall(vectors, rebuilt):.3f}"))
    print_table(("codes", "bytes a row", "recall@10"), table)
    million = decaying(1_000_000, 384, np.float32)
    packing = best_time(lambda: prinax.compress(million, ARCHIVE, 0.98), 1)[0]
    rows = np.random.default_rng(0).choice(len(million), 100).tolist()
    timed = (
        f"t = time.perf_counter(); fetch({str(ARCHIVE)!r}, {rows}); print(time.perf_counter() - t)"
    )
    seconds = process(f"import time; from prinax import decompress as fetch; {timed}; {timed}")[2]
    print(f"A million rows took {packing:.0f} s. A first and a second fetch of 100: {seconds}")


def panel(title, data, keeps):
    rows = data.reshape(len(data), -1).astype(np.float32)
    total, points = rows.var(axis=0, dtype=float).sum() * len(rows), []
    for method, size, rebuilt in measured(data, keeps):
        lost = float(np.square(rows - rebuilt.reshape(rows.shape)).sum(dtype=float) / total)
        if (1 - keeps[-1]) / 4 < lost < 0.5:
            points.append({"method": method, "bytes": size / len(rows), "lost": lost})
    print(f"\n{title}")
    print_table(
        ("method", "bytes a row", "lost"),
        [(p["method"], f"{p['bytes']:.1f}", f"{p['lost']:.4%}") for p in points],
    )
    log = {"type": "log", "nice": False, "padding": 12}
    decades = {"values": [10**power for power in range(7)]}
    encoding = {
        "x": quantity("bytes", "Bytes a row, all included", scale=log, axis=decades),
        "y": quantity("lost", "Variance lost", scale=log, axis={"format": "~p", "tickCount": 5}),
        "color": {"field": "method", "title": None, "scale": {"domain": METHODS, "range": PALETTE}},
    }
    return {
        "title": title,
        "width": 240,
        "height": 260,
        "data": {"values": points},
        "mark": {"type": "line", "point": True},
        "encoding": encoding,
    }


def picture(images):
    sheet = Image.new("L", (170 + 10 * 84, 5 * 84), 255)
    for line, keep in enumerate([None, 0.99, 0.95, 0.9, 0.8]):
        archive = keep and prinax.compress(images, ARCHIVE, keep)
        shown = archive.read((0, 10)) if archive else images[:10]
        sheet.paste(
            Image.fromarray(255 - np.hstack(shown).repeat(3, 0).repeat(3, 1)), (170, 84 * line)
        )
        title, size = (f"keep={keep}", archive.size) if archive else ("original", images.size)
        caption = f"{title}\n{size / len(images):.0f} bytes"
        ImageDraw.Draw(sheet).text((12, 84 * line + 22), caption, fill=0, font_size=18)
    sheet.save(IMAGES / "rebuilt.png", optimize=True)


def main():
    images = fashion_mnist().reshape(-1, 28, 28)
    for fast in (False, True):
        packing, archive = best_time(
            lambda f=fast: prinax.compress(images, ARCHIVE, 0.95, fast=f), 2
        )
        print(
            f"{archive}\nWith fast={fast}, compressed in {packing:.2f} s, decompressed in "
            f"{best_time(lambda: prinax.decompress(ARCHIVE))[0]:.2f} s."
        )
    search(embeddings())
    keeps = [0.8, 0.95, 0.99, 0.998]
    panels = [
        panel("Fashion-MNIST", images, keeps),
        panel("Sentence embeddings", embeddings(), keeps),
        panel("A smooth field", smooth_field(), [0.9, 0.99, 0.999, 0.9999, 0.99999]),
    ]
    Chart({"hconcat": panels, "config": THEME}).save(IMAGES / "compression.svg")
    picture(images)


if __name__ == "__main__":
    main()
