"""The command that judges new rows against a model."""

from typing import Annotated, Any

from typer import Exit

import prinax
from prinax._util.files import check_outputs
from prinax.cli.options import Data, Json, ModelPath, file_option, takes
from prinax.cli.results import print_check
from prinax.cli.wording import note
from prinax.errors import InputError
from prinax.options import NewRowOptions

_MISFIT_STATUS = 3
_OUTPUT = file_option("Write every row's verdict: .csv, .tsv or .parquet.", "--output", "-o")


@takes(NewRowOptions)
def check(
    model: ModelPath,
    data: Data,
    options: Any,
    output: Annotated[str | None, _OUTPUT] = None,
    json: Json = False,
) -> None:
    """Judge whether new rows fit a model. Exits with 3 if they do not."""
    from prinax.io.writer import table_format

    check_outputs([output], [model, *data, options.get("samples")])
    if output and table_format(output) == ".npy":
        raise InputError(f"{output} cannot hold verdicts. End its name with .csv or .parquet.")
    fitted = prinax.load(model)
    options["keep_totals"] = bool(options.get("keep_totals"))  # a total would fail any batch
    rows = fitted._prepare(options, data, drops_empty=True)
    note(*rows.notes)
    lacks_weights = fitted.total_weight != fitted.n_samples and rows.weights is None
    result = prinax.check(fitted, rows, fitted=False if lacks_weights else None)
    if output:
        result.save(output)
    print_check(result, json)
    if not result.fits:
        raise Exit(_MISFIT_STATUS)
