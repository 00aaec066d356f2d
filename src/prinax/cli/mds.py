"""The command for classical MDS."""

from dataclasses import replace
from typing import Annotated, Any

from typer import Argument, Context

import prinax
from prinax._util.files import check_outputs
from prinax.cli.charts import ChartFile, ChartRequest, Color, Ellipses, Names, Pcs, Shape
from prinax.cli.options import Json, file_option, option, takes
from prinax.cli.results import print_scaling
from prinax.cli.wording import note
from prinax.options import PrepOptions


@takes(PrepOptions)
def mds(
    context: Context,
    distances: Annotated[str, Argument(help="Distances or, with --metric, measurements.")],
    options: dict[str, Any],
    k: Annotated[int, option("K", "The number of axes.", "-k")] = 2,
    metric: Annotated[str | None, option("NAME", "A SciPy metric: braycurtis, ...")] = None,
    output: Annotated[
        str | None, file_option("Write the coordinates.", "--output", "-o", "--scores")
    ] = None,
    chart: ChartFile = None,
    color: Color = None,
    shape: Shape = None,
    pcs: Pcs = None,
    names: Names = None,
    ellipses: Ellipses = None,
    json: Json = False,
) -> None:
    """Place points so that their distances match (classical MDS, PCoA)."""
    from prinax.io.writer import table_format, write_table
    from prinax.matrix.dense import DenseMatrix

    check_outputs([output, chart], [distances, options.get("samples")])
    charting = ChartRequest.of(context)
    if output:
        table_format(output)
    result = prinax.mds(distances, k, metric=metric, **options)
    check_outputs([output, chart], result.dataset.files)
    note(*result.notes)
    if chart:
        result.chart(**charting.keywords(result.dataset)).save(chart)
    if output:
        places = replace(result.dataset, matrix=DenseMatrix(result.coordinates))
        write_table(output, places, result.axis_names)
    print_scaling(result, json)
