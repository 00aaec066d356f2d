"""What the commands say: results on standard output, notes and errors on standard error."""

import re
import sys
from contextlib import suppress

from prinax._util.words import printable
from prinax.cli.wording import for_command

_AS_FLAGS = (
    (r"\bn_components=", "-k "),
    (r"\bn_components\b", "-k"),
    (
        r"\b(missing|metric|solver|ddof|tol|memory|keep|rmse|size)='?([\w-]+(?:\.\d+)?)'?",
        r"--\1 \2",
    ),
    (r"\bscale=True", "--scale"),
    (r"a larger tol\b", "a larger --tol"),
)


def note(*lines: str) -> None:
    for line in lines:
        print(printable(for_command(line)), file=sys.stderr)


def complain(message: str) -> None:
    """An error, with the library's arguments spelt as the command's."""
    message = for_command(message)
    for pattern, flag in _AS_FLAGS:
        message = re.sub(pattern, flag, message)
    with suppress(OSError):  # standard error may be what failed
        note(f"prinax: {message}")
