"""The entry point. Commands import what they need when they run, so that help is instant."""

import os
import sys
from collections.abc import Container, Sequence
from typing import Annotated, NoReturn

import typer

import prinax
from prinax.cli import check, compression, fit, mds, pca
from prinax.cli.options import Command
from prinax.cli.wording import complain
from prinax.errors import PrinaxError
from prinax.messages import message_of

COMMANDS: dict[str, Command] = {
    "fit": fit.fit,
    "transform": pca.transform,
    "check": check.check,
    "inverse": pca.inverse,
    "compress": compression.compress,
    "decompress": compression.decompress,
    "mds": mds.mds,
    "info": pca.info,
}


def make_app(arguments: Container[str]) -> typer.Typer:
    """The program. Building flags takes time, so a command not in `arguments` is only listed."""
    app = typer.Typer(
        callback=_root,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name, command in COMMANDS.items():
        app.command(name, help=command.__doc__)(command if name in arguments else lambda: None)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"prinax {prinax.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Principal component analysis that is always right, and fast."""


def run(arguments: Sequence[str]) -> int:
    """Run one command, and give its exit status."""
    try:
        try:
            make_app(arguments)(list(arguments), prog_name="prinax", obj=arguments)
        finally:
            sys.stdout.flush()  # here, a full disk or a closed pipe still gets a short message
    except SystemExit as finished:
        return int(finished.code or 0)
    except BrokenPipeError:  # the reader has seen enough, as `head` does
        pass
    except (PrinaxError, MemoryError) as error:
        unexplained = "Out of memory. Set a smaller --memory, or ask for fewer components."
        complain(message_of(error) or unexplained)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    return 1


def main() -> NoReturn:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # the caller closed this stream
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    if status := run(sys.argv[1:]):
        # A read or a LAPACK call may still be running in the background, and must not be awaited.
        os._exit(status)
    sys.exit(0)
