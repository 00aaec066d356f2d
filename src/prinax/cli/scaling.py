"""The command for classical MDS."""

from typing import Annotated, Any

from typer import Argument, Option

from prinax.cli.options import Json, reads_tables
from prinax.cli.printing import note, print_json
from prinax.storage.atomic import check_outputs


@reads_tables
def mds(
    distances: Annotated[
        str, Argument(help="A table of distances or, with --metric, of measurements.")
    ],
    reading: dict[str, Any],
    k: Annotated[int, Option("-k", metavar="K", help="The number of axes.")] = 2,
    metric: Annotated[
        str | None, Option(metavar="NAME", help="A SciPy metric: braycurtis, ...")
    ] = None,
    output: Annotated[
        str | None,
        Option("--output", "-o", "--scores", metavar="FILE", help="Write the coordinates."),
    ] = None,
    chart: Annotated[
        str | None, Option(metavar="FILE", help="Draw them: .png, .svg, .pdf or .html.")
    ] = None,
    json: Json = False,
) -> None:
    """Place points so that their distances match (classical MDS, PCoA)."""
    from dataclasses import replace

    from prinax.relatives.mds import WHOLE_SPECTRUM_POINTS, mds
    from prinax.sources.memory import ArraySource
    from prinax.tables.writer import table_format, write_table

    check_outputs([output, chart], [distances, reading.get("samples")])
    if output:
        table_format(output)
    result = mds(distances, k, metric=metric, **reading)
    note(*result.dataset.notes)
    if chart:
        result.chart(color=next(iter(result.labels), None)).save(chart)
    if output:
        write_table(
            output,
            replace(result.dataset, source=ArraySource(result.coordinates)),
            result.axis_names,
        )
    if not json:
        print(result)
        return
    names = ["eigenvalues", "explained_variance_ratio", "least_eigenvalue", "ids", "coordinates"]
    names += ["negative_eigenvalues", "goodness_of_fit"] * (
        len(result.coordinates) <= WHOLE_SPECTRUM_POINTS
    )
    length, width = result.dataset.shape
    usual = {"n_samples": length, "n_features": width, "feature_names": result.dataset.names}
    print_json(
        usual
        | {"explained_variance": result.eigenvalues / (length - 1)}
        | {n: getattr(result, n) for n in names}
    )
