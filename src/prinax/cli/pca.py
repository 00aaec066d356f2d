"""The commands that use and describe a model."""

from typing import Annotated, Any

from typer import Argument

import prinax
from prinax._util.files import check_outputs
from prinax._util.words import counted
from prinax.cli.options import Data, Json, ModelPath, Output, takes
from prinax.cli.results import print_archive, print_model
from prinax.cli.wording import note, units_notes
from prinax.options import NewRowOptions, ReadOptions


@takes(NewRowOptions)
def transform(model: ModelPath, data: Data, output: Output, options: Any) -> None:
    """Write the scores of new rows. Columns are matched by name."""
    from prinax.analysis.misfit import misfit_note
    from prinax.io.writer import write_table

    check_outputs([output], [model, *data, options.get("samples")])
    fitted = prinax.load(model)
    rows = fitted._prepare(options, data, drops_empty=True)
    note(*rows.notes)
    write_table(output, rows, fitted._component_names, fitted.transform)
    note(f"Wrote the scores of {counted(rows.shape[0], 'row')} to {output}.")
    if warning := misfit_note(fitted, rows):
        note(warning)


@takes(ReadOptions)
def inverse(model: ModelPath, scores: Data, output: Output, options: Any) -> None:
    """Rebuild rows from their scores. With fewer scores than components, the first are used."""
    from prinax.io.inputs import as_dataset
    from prinax.io.request import ReadRequest
    from prinax.io.writer import write_table

    check_outputs([output], [model, *scores, options.get("samples")])
    fitted = prinax.load(model)
    rows = as_dataset(scores, ReadRequest.from_keywords(options, scores=True))
    note(*rows.notes)
    if rows.shape[1] < fitted.n_components:
        fitted = fitted.truncate(rows.shape[1])
        note(f"Used the first {counted(fitted.n_components, 'component')} of the model.")
    write_table(output, rows, fitted._variable_names, fitted.inverse_transform)
    note(f"Wrote {counted(rows.shape[0], 'rebuilt row')} to {output}.", *units_notes(fitted))


def info(
    file: Annotated[str, Argument(help="A model or a compressed file.")], json: Json = False
) -> None:
    """Describe a model or a compressed file."""
    from prinax.compression.container import MAGIC

    with open(file, "rb") as stream:
        is_compressed = stream.read(len(MAGIC)) == MAGIC or file.lower().endswith(".pcz")
    if is_compressed:
        print_archive(prinax.Archive(file), json)
    else:
        print_model(prinax.load(file), json, with_notes=True)
