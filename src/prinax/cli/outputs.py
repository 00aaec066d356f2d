"""The files that `prinax fit` writes."""

import os
from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import prinax
from prinax._util.files import check_outputs
from prinax._util.words import listing
from prinax.cli.wording import flag, note, units_notes
from prinax.errors import InputError
from prinax.messages import advice

#: The outputs that are tables of an `Analysis`, with their names there.
_ANALYZED = {
    "contributions": "variable_contributions",
    "cos2": "variable_cos2",
    "by_variable": "by_variable.contributions",
    "row_contributions": "row_contributions",
    "row_cos2": "row_cos2",
}
_NOT_TABLES = ("output", "report", "chart")
_WITH_SPARSE_LOADINGS = ("scores", "loadings", "axes", "completed")


class Outputs(NamedTuple):
    """The path that was given for each flag of the same name."""

    output: str | None
    scores: str | None
    loadings: str | None
    axes: str | None
    reconstruction: str | None
    completed: str | None
    contributions: str | None
    cos2: str | None
    by_variable: str | None
    row_contributions: str | None
    row_cos2: str | None
    associations: str | None
    report: str | None
    chart: str | None

    @property
    def asked(self) -> dict[str, str]:
        return {name: path for name, path in self._asdict().items() if path}

    @property
    def needs_all_rows(self) -> bool:
        """Whether any output needs the labels, and the rows that were projected or set aside."""
        by_row = self.scores, self.reconstruction, self.completed
        return any([self.report, self.chart, self.associations, *by_row])

    def check(self, inputs: Sequence[str | None], is_sparse: bool = False) -> None:
        """Refuse, before any work, what could not be written or would replace an input."""
        from prinax.io.writer import table_format

        check_outputs(list(self), inputs)
        for name, path in self.asked.items():
            if name not in _NOT_TABLES:
                table_format(path)
        if self.report:
            from prinax.charts.chart import chart_format

            chart_format(self.report, (".html", ".htm"))
        unfit = [flag(name) for name in self.asked if name not in _WITH_SPARSE_LOADINGS]
        if is_sparse and unfit:
            raise InputError(
                f"{' and '.join(unfit)} cannot be used with --nonzeros, since sparse components "
                "are not orthogonal. Write them with --scores, --loadings or --axes."
            )

    def write_tables(
        self,
        model: prinax.Model,
        components: prinax.Model | prinax.SparseLoadings,
        fitted_rows: prinax.Dataset,
        rows: prinax.Dataset,
    ) -> None:
        from prinax.io.projected import with_last_label, with_projected_label
        from prinax.io.writer import write_table
        from prinax.prep.prepared import Prepared

        for path, table in self._analyzed(model, fitted_rows, rows).items():
            table.save(path)
        if self.output:
            model.save(self.output)
        if self.scores:
            labelled = with_projected_label(rows)
            if rows.is_set_aside is not None:
                labelled = with_last_label(labelled, "set_aside", rows.is_set_aside)
            write_table(self.scores, labelled, model._component_names, components.transform)
        if self.loadings:
            components.loadings.save(self.loadings)
        if self.axes:
            components.axes.save(self.axes)
        if self.reconstruction:
            write_table(self.reconstruction, rows, model._variable_names, partial(_rebuilt, model))
            note(*units_notes(model))
        if self.completed:
            values: Any = Prepared.prepared_values
            write_table(self.completed, rows, model._variable_names, values)

    def write_report(
        self, model: prinax.Model, rows: prinax.Dataset, inputs: list[str], **options: Any
    ) -> None:
        if self.report:
            title = f"PCA of {listing(inputs, os.path.basename)}"
            prinax.report(model, rows, self.report, title=title, **options)

    def _analyzed(
        self, model: prinax.Model, fitted_rows: prinax.Dataset, rows: prinax.Dataset
    ) -> dict[str, prinax.Table]:
        """The tables of an `Analysis` that were asked for, by their paths."""
        names = {path: _ANALYZED[name] for name, path in self.asked.items() if name in _ANALYZED}
        if not (names or self.associations):
            return {}
        analysis = prinax.analyze(model, fitted_rows, fitted=True)
        tables = {path: attrgetter(name)(analysis) for path, name in names.items()}
        if self.associations:
            # As in the report, a robust model leaves out the rows that it set aside.
            tested = (prinax.analyze(model, rows) if model.robust else analysis).associations
            if not len(tested):
                raise InputError(
                    advice("{associations} needs a label that varies and does not just name the ")
                    + advice("rows. Name one with {label}, or join a sheet with {samples}.")
                )
            tables[self.associations] = tested
        return tables


def _rebuilt(model: prinax.Model, rows: prinax.Dataset) -> Any:
    return model.inverse_transform(model.transform(rows))
