"""Options that several commands share, and flags made from the library's declarations."""

import sys
from collections.abc import Callable
from functools import cache, wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, get_args

from typer import Argument, Option

from prinax.cli.wording import flag
from prinax.options import declared

Command = Callable[..., None]


def option(metavar: str, help: str, *flags: str) -> Any:
    return Option(*flags, metavar=metavar, help=help)


def file_option(help: str, *flags: str) -> Any:
    return option("FILE", help, *flags)


Data = Annotated[
    list[str],
    Argument(
        metavar="DATA...",
        help="CSV, TSV or spaced text (also .gz, or - for standard input), Excel, Parquet, ARFF, "
        ".npy, .npz, .mtx, HDF5, Zarr, .h5ad, NetCDF or PLINK's .bed. Several files, or a quoted "
        "glob, are stacked.",
        show_default=False,
    ),
]
ModelPath = Annotated[str, Argument(metavar="MODEL", help="A model that `prinax fit -o` wrote.")]
Output = Annotated[str, file_option(".csv, .tsv, .parquet or .npy.", "--output", "-o")]
Json = Annotated[bool, Option("--json", help="Print one JSON object instead of a table.")]
_PROGRESS = Option(
    "--progress/--no-progress",
    help="A bar for long jobs. On in a terminal.",
    callback=lambda choice: sys.stderr.isatty() if choice is None else choice,
)
Progress = Annotated[bool | None, _PROGRESS]


def takes(options: type) -> Callable[[Command], Command]:
    """Give a command a flag for each option that the class declares, unless it has its own.

    The command gets the values as one dict, `options`, which lacks those that are None.
    """

    def decorate(command: Command) -> Command:
        own = dict(signature(command).parameters)
        del own["options"]
        added = {name: each for name, each in _parameters(options).items() if name not in own}

        @wraps(command)
        def with_options(**arguments: Any) -> None:
            values = {name: arguments.pop(name) for name in added}
            given = {name: value for name, value in values.items() if value not in (None, [])}
            command(options=given, **arguments)

        # Typer finds a command's flags in its signature and annotations.
        parameters = [*own.values(), *added.values()]
        with_options.__dict__["__signature__"] = Signature(parameters)
        with_options.__annotations__ = {p.name: p.annotation for p in parameters}
        return with_options

    return decorate


@cache
def _parameters(options: type) -> dict[str, Parameter]:
    """A parameter for Typer from each declaration. The library checks the values."""
    parameters = {}
    for name, (kind, choices, default, meaning, offered) in declared(options).items():
        if offered is None:
            continue
        spelling, kinds = flag(name), get_args(kind) or (kind,)
        parsed_as: Any = next((plain for plain in (bool, float) if plain in kinds), str)
        if parsed_as is bool and default is not False:
            spelling += "/" + flag(f"no_{name}")
        if offered.repeats:
            parsed_as, default = list[str], None
        metavar = f"[{'|'.join(choices)}]" if choices else offered.metavar
        settings = Option(spelling, metavar=metavar, help=offered.help or meaning)
        hint: Any = Annotated[parsed_as | None, settings]
        parameters[name] = Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=hint)
    return parameters
