"""Writing a dataset under one scheme, and measuring what comes back."""

import io
import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from typing import IO, Any

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import FLOAT64, Array, quiet, spans
from prinax._util.progress import Progress
from prinax._util.threads import in_order
from prinax.compression.chunks import CHUNK_CELLS
from prinax.compression.container import ContainerWriter, joined
from prinax.compression.labels import pack_labels
from prinax.compression.parts import noise_notes
from prinax.compression.scheme import Scheme
from prinax.io.dataset import Dataset
from prinax.io.vectors import whole_vectors
from prinax.matrix.base import BlockPlan
from prinax.matrix.block import Block
from prinax.matrix.dense import DenseBlock, DenseMatrix
from prinax.model.model import Model


@dataclass(frozen=True)
class Outcome:
    """What one write measured."""

    size: int
    #: The share of the variance that is lost, and its standard error if these rows are a sample.
    loss: float
    loss_error: float
    #: The bytes that do not grow with the rows: the scheme's own section.
    fixed_bytes: int
    #: Each column's mean squared error, in the job's unit.
    column_errors: Array


class Job:
    """Writes one dataset, as often as the search for its target needs."""

    def __init__(
        self,
        dataset: Dataset,
        model: Model | None,
        file: IO[bytes],
        progress: Progress,
        notes: tuple[str, ...] = (),
        is_fast: bool = False,
    ) -> None:
        self.notes, self.is_fast = notes, is_fast
        self.dataset, self.model, self.file, self.progress = dataset, model, file, progress
        n, p = dataset.shape
        self.chunk_rows = max(min(CHUNK_CELLS // p, 2**16), 1)
        self.unit = 1.0 if model is None else model.total_norm / math.sqrt(n * p)
        spreads = np.zeros(p) if model is None else model._columns.spread / model.scale
        self.variances = np.square(spreads / self.unit)

    def sampled(self) -> Job:
        """The same job on rows from all over the data, written nowhere. Small data is its own."""
        n, p = self.dataset.shape
        affordable = max(tuning.COMPRESSION_SAMPLE_ENTRIES // p, 16)
        n_sampled = min(affordable, tuning.COMPRESSION_SAMPLE_ROWS)
        if n <= 1.5 * n_sampled:
            return self
        rows, values = self.random_rows(n_sampled)
        sample = replace(self.dataset.take_rows(rows), matrix=DenseMatrix(values))
        job = Job(sample, self.model, io.BytesIO(), Progress())
        job.unit, job.chunk_rows = self.unit, min(self.chunk_rows, -(-n_sampled // 2))
        job.variances = self.variances
        return job

    def random_rows(
        self, count: int, change: Callable[[Array], Array] = np.asarray
    ) -> tuple[Array, Array]:
        """The positions of so many rows from all over the data, and `change` of their values."""
        rows = np.sort(np.random.default_rng(0).choice(self.dataset.shape[0], count, replace=False))

        def pick(span: slice, block: Block) -> Array:
            within = rows[slice(*np.searchsorted(rows, [span.start, span.stop]))]
            return change(block.take(within - span.start, None).dense())

        return rows, np.concatenate(self.dataset.matrix.collect(pick, BlockPlan(self.chunk_rows)))

    def write(self, scheme: Scheme) -> Outcome:
        dataset, (n, p) = self.dataset, self.dataset.shape
        ids = [] if dataset.ids is None else [(dataset.id_name, dataset.ids)]
        labels = [*ids, *dataset.labels.items()]
        scheme = scheme.with_step(scheme.step, column_dtypes=dataset.column_dtypes)
        container = ContainerWriter(self.file, scheme.version)
        section, header = scheme.pack()
        container.add(section)
        scheme.prepare()

        def encode(span: slice) -> tuple[bytes, bytes, Array, Array]:
            block = DenseBlock(dataset.matrix.read(span).dense())
            chunk, rebuilt = scheme.encode(block)
            packed = [pack_labels(name, np.asarray(column[span])) for name, column in labels]
            # With no labels the section is never read, so it holds nothing that could be damaged.
            packed_labels = joined(packed) if packed else b""
            return chunk, packed_labels, *self._squared_errors(block.values, rebuilt, scheme)

        by_column, row_squares = np.zeros(p), 0.0
        self.progress.begin_pass(n)
        with closing(in_order(encode, spans(0, n, self.chunk_rows))) as encoded:
            for chunk, packed_labels, columns, rows in encoded:
                container.add(chunk)
                container.add(packed_labels)
                by_column, row_squares = by_column + columns, row_squares + rows @ rows
                self.progress.advance(len(rows))
        loss = float(by_column.sum() / (n * p))
        size = container.close(header | self._description(by_column / n, scheme.n_components))
        loss_error = math.sqrt(max(row_squares / (n * p * p) - loss * loss, 0) / n)
        return Outcome(size, loss, loss_error, len(section), by_column / n)

    @quiet
    def _squared_errors(self, values: Array, rebuilt: Array, scheme: Scheme) -> tuple[Array, Array]:
        """Summed for each column and for each row, in squared units."""
        if values.dtype.kind in "iu" and values.itemsize == 8:
            apart = np.maximum(values, rebuilt) - np.minimum(values, rebuilt)
            errors = apart.view("u8").astype(FLOAT64)
        else:
            errors = values.astype(np.result_type(scheme.working, values.dtype))
            errors -= rebuilt
        scale = 1 if self.model is None else self.model.scale
        errors /= np.asarray(self.unit * scale, errors.dtype)
        errors *= errors
        return errors.sum(axis=0).astype(FLOAT64), errors.sum(axis=1).astype(FLOAT64)

    def _description(self, mean_squares: Array, n_components: int) -> dict[str, Any]:
        dataset, model, worst = self.dataset, self.model, int(mean_squares.argmax())
        row_shape = dataset.shape[1:] if dataset.row_shape is None else dataset.row_shape
        has_labels = dataset.labels or dataset.ids is not None
        vectors = whole_vectors(dataset.vectors, [*(dataset.names or ()), *dataset.labels])
        return {
            "shape": [dataset.shape[0], *row_shape],
            "chunk_rows": self.chunk_rows,
            "names": dataset.names,
            "id_name": None if dataset.ids is None else dataset.id_name,
            "label_names": list(dataset.labels),
            "column_order": dataset.column_order if has_labels else [],
            "frame": dataset.frame and dataset.frame.library,
            "scaled": model is not None and model.scaled,
            **({} if model is None or model.centered else {"centered": False}),
            **({"vectors": vectors} if vectors else {}),
            "loss": float(mean_squares.mean()),
            "rmse": self.unit * math.sqrt(mean_squares.mean()),
            "worst_column": [worst, self.unit * math.sqrt(mean_squares[worst])],
            "notes": [*self.notes, *noise_notes(dataset, mean_squares, self.variances)],
            "norms": model and _norms(model._leading(n_components)),
        }


def _norms(model: Model) -> list[float]:
    norms = model.total_norm, model.residual_norm, model.residual_dimensions, *model.singular_values
    return [float(f"{norm:.7g}") for norm in norms]
