"""Every option of a fit and of reading, declared once: its type, its default and its meaning.

Type checkers, signatures, docstrings, the check for unknown names and the command all draw on
these declarations.
"""

import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from inspect import Parameter, getdoc, signature
from numbers import Real
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    TypedDict,
    get_args,
    get_origin,
    get_type_hints,
)

from prinax.errors import InputError
from prinax.messages import bad_option

Rule = Literal["kaiser", "parallel", "gavish-donoho", "mle", "cv"]
Solver = Literal["auto", "covariance", "gram", "svd", "krylov", "power"]
NComponents = int | float | Rule | None
Missing = Literal["error", "drop", "drop-columns", "impute"]


class Flag(NamedTuple):
    """How the command offers an option."""

    #: What stands for the value in the help.
    metavar: str = "VALUE"
    #: The help, where the option's meaning is worded for Python.
    help: str | None = None
    #: Whether it may be given several times, to make a list.
    repeats: bool = False


class About(NamedTuple):
    default: Any
    meaning: str


#: Stands in place of a `Flag` for an option that the command does not offer.
_LIBRARY_ONLY = None


class _Budget(TypedDict, total=False):
    memory: Annotated[
        int | str | None,
        About(None, 'The working memory, in bytes or as text such as "2GB". By default, all free.'),
        Flag("SIZE", "Working memory, such as 2GB."),
    ]


class ReadOptions(_Budget, total=False):
    """How a table is read. Where the default is None, the table itself decides."""

    columns: Annotated[
        Any,
        About(
            None,
            'The only columns to use: names, ranges such as "Jan:Dec", patterns such as "LFQ*", '
            "positions or a boolean mask. Positions count from 1 as text, and from 0 as ints.",
        ),
        Flag(
            "A,B",
            "Use only these: names, positions from 1, ranges A:D or patterns A*.",
            repeats=True,
        ),
    ]
    exclude: Annotated[
        Any, About(None, "Columns to leave out, given in the same ways."), Flag("A,B", repeats=True)
    ]
    exclude_rows: Annotated[
        Any,
        About(None, 'Rows to leave out: IDs, lines such as "line 12", or positions in an array.'),
        Flag("A,B", "Rows to leave out, by ID or by line.", repeats=True),
    ]
    id: Annotated[str | int | None, About(None, "The column that names the rows."), Flag("COL")]
    label: Annotated[
        Any,
        About(None, "Columns that describe the rows, such as a group."),
        Flag("A,B", repeats=True),
    ]
    weights: Annotated[
        str | int | None, About(None, "The column that weights the rows."), Flag("COL")
    ]
    transpose: Annotated[
        bool, About(False, "The observations are in columns. Columns are chosen before the turn.")
    ]
    samples: Annotated[
        Any,
        About(None, "A table of labels, joined by ID. Rows that it lacks are left out."),
        Flag("FILE"),
    ]
    sheet: Annotated[str | int | None, About(None, "The sheet of a workbook."), Flag("NAME")]
    key: Annotated[str | None, About(None, "The array in a file that holds several."), Flag("NAME")]
    header: Annotated[bool | None, About(None, "Whether the first row holds names.")]
    separator: Annotated[
        str | None,
        About(None, "What separates the cells: a character, tab or space."),
        Flag("CHAR"),
    ]
    decimal: Annotated[Literal[".", ","] | None, About(None, "The decimal mark.")]
    encoding: Annotated[
        str | None, About(None, "If not UTF-8, UTF-16 or Windows-1252."), Flag("NAME")
    ]
    na: Annotated[
        str | Sequence[str],
        About((), 'More spellings of a missing value, such as "n.d.".'),
        Flag("TEXT", repeats=True),
    ]
    keep_totals: Annotated[
        bool | None,
        About(None, "Keep last rows that look like totals. By default, only transform keeps them."),
    ]
    keep_odd: Annotated[
        bool, About(False, "Take odd first and last rows, and values such as -999, as data.")
    ]


class NewRowOptions(ReadOptions, total=False):
    """How rows are read and prepared for a fitted model."""

    missing: Annotated[
        Literal["error", "drop", "impute"] | None,
        About(
            None,
            "What to do about missing cells. Imputing scores a row from the cells that it has, and "
            "one with none as NaN. By default, only a model fitted by imputing imputes.",
        ),
        Flag(help="What to do about missing cells. Imputing uses the row's other cells."),
    ]
    unseen: Annotated[
        Literal["error", "missing"],
        About("error", "What a category's level is taken for, if the model was not fitted on it."),
    ]
    absent: Annotated[
        Literal["error", "impute"],
        About("error", "What to do about the model's columns, such as genes, that the data lacks."),
    ]


class PrepOptions(ReadOptions, total=False):
    """How rows are read, and what is done to their values first."""

    prep: Annotated[
        str | Sequence[str] | None,
        About(
            None,
            'Steps that prepare the values, in order, such as "median-ratio,log2:1,top:500". They '
            "are stored, and new rows go through them too.",
        ),
        Flag(
            "STEPS",
            "Prepare the values first, as in total,log2:1,top:500. The steps are total[:T], "
            "median-ratio, l2, snv, savgol:W:O[:D], clr[:C], log[:C], log2[:C], log10[:C], log1p, "
            "sqrt, asinh[:C], present:F, half-min, top:N, pareto, zscore[:M] and coslat.",
            repeats=True,
        ),
    ]


class FitOptions(PrepOptions, total=False):
    """How a fit is made, and how its data is read."""

    categorical: Annotated[
        Any,
        About(
            None,
            'Columns of categories to fit, given as for `columns`; "all" is every column of words. '
            "The fit is then FAMD, which scales the numbers, or MCA if there are none.",
        ),
        Flag(
            "A,B|all",
            "Fit these columns as categories (FAMD or MCA). all is every column of words.",
            repeats=True,
        ),
    ]
    center: Annotated[bool, About(True, "Subtract each column's mean.")]
    scale: Annotated[
        bool, About(False, "Divide each column that varies by its standard deviation.")
    ]
    robust: Annotated[
        bool, About(False, "Fit the bulk of the rows, and set aside up to a quarter as outliers.")
    ]
    whiten: Annotated[bool, About(False, "Give each score unit variance.")]
    ddof: Annotated[float, About(1, "Variances divide by n - ddof."), Flag("N")]
    sample_weight: Annotated[
        Any,
        About(None, "A weight for each row, or a column's name. They count as repeated rows."),
        _LIBRARY_ONLY,
    ]
    column_weight: Annotated[
        Any,
        About(
            None,
            "A positive weight for each column's variance, applied after any scaling. It may be a "
            "dict or a Series, by name or by position in the table from 0.",
        ),
        _LIBRARY_ONLY,
    ]
    missing: Annotated[Missing, About("error", "What to do about missing cells.")]
    project: Annotated[
        Any,
        About(
            None,
            'Rows that take no part in the fit, by label: {"class": "QC"} or {"batch": [3, 4]}. '
            "Give it to `analyze` and `report` too, which score and draw them apart.",
        ),
        Flag(
            "LABEL=VALUE",
            "Score and draw these rows, but keep them out of the fit, as in class=QC,blank.",
            repeats=True,
        ),
    ]
    solver: Annotated[Solver, About("auto", "The algorithm. All meet the same contract.")]
    tol: Annotated[
        float | None,
        About(
            None, "The relative error to allow in each singular value, if more than the default."
        ),
        Flag("E"),
    ]
    progress: Annotated[bool, About(False, "Show a bar once a fit has run for half a second.")]


class Declared(NamedTuple):
    """One option. `choices` is empty unless it takes one of a few words."""

    kind: Any
    choices: tuple[str, ...]
    default: Any
    meaning: str
    flag: Flag | None


@cache
def declared(options: type) -> dict[str, Declared]:
    """The options that one of the classes above declares, by name."""
    found = {}
    for name, hint in get_type_hints(options, include_extras=True).items():
        kind, (default, meaning), *flags = get_args(hint)
        words = [part for part in (kind, *get_args(kind)) if get_origin(part) is Literal]
        choices = get_args(words[0]) if words else ()
        found[name] = Declared(kind, choices, default, meaning, flags[0] if flags else Flag())
    return found


def with_defaults(options: type, given: Mapping[str, Any]) -> Any:
    """Every option of that class, with the given ones checked against their declarations."""
    known = declared(options)
    for name, value in given.items():
        if (about := known.get(name)) is None:
            raise UnknownOptionError(name, known)
        if value is about.default:
            continue
        if about.choices:
            check_choice(name, value, about.choices)
        elif about.kind is bool and value not in (True, False):
            raise bad_option(name, value, "must be True or False.")
    return {**_defaults(options), **given}


def checked_fit_options(given: Mapping[str, Any]) -> FitOptions:
    options: FitOptions = with_defaults(FitOptions, given)
    ddof, tol = options["ddof"], options["tol"]
    if not (isinstance(ddof, int | Real) and 0 <= ddof < math.inf):
        raise bad_option("ddof", ddof, "must be a number that is not negative, usually 1 or 0.")
    if tol is not None and not (isinstance(tol, Real) and 0 <= tol < 1):
        raise bad_option("tol", tol, "must be a relative error from 0 to below 1, such as 1e-3.")
    if isinstance(options["sample_weight"], str):
        options["weights"], options["sample_weight"] = options["sample_weight"], None
    return options


@cache
def _defaults(options: type) -> dict[str, Any]:
    return {name: about.default for name, about in declared(options).items()}


class UnknownOptionError(InputError, TypeError):
    """A TypeError too, as for any keyword that a Python function does not take."""

    def __init__(self, name: str, known: Any) -> None:
        from difflib import get_close_matches

        nearest = get_close_matches(name, known, 1)
        hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}."
        super().__init__(f"unknown option {name!r}; {hint}")


def check_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise bad_option(name, value, f"is not known. Choose from {', '.join(choices)}.")


def spelling_out[Function: Callable[..., Any]](options: type) -> Callable[[Function], Function]:
    """Show each option in a function's signature, and at `**options` in its docstring."""

    def decorate(function: Function) -> Function:
        *own, _rest = (written := signature(function)).parameters.values()
        entries = []
        for name, (kind, choices, default, meaning, _flag) in declared(options).items():
            own.append(Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=kind))
            title = f"{name} : {{{', '.join(map(repr, choices))}}}" if choices else name
            entries += [title, textwrap.indent(textwrap.fill(meaning, 92), "    ")]
        function.__dict__["__signature__"] = written.replace(parameters=own)
        function.__doc__ = (getdoc(function) or "").replace("**options", "\n".join(entries))
        return function

    return decorate
