"""Notes and errors, which go to standard error in the command's words."""

import sys
from contextlib import suppress

from prinax._util.words import printable
from prinax.cli.wording import for_command


def note(*lines: str) -> None:
    for line in lines:
        print(printable(for_command(line)), file=sys.stderr)


def complain(message: str) -> None:
    with suppress(OSError):  # standard error may be what failed
        note("prinax: " + message)
