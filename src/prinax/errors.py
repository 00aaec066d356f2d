"""The errors that prinax raises on purpose. Each also derives from the matching built-in."""


class PrinaxError(Exception):
    """Base class: the message names the cause and the remedy."""


class InputError(PrinaxError, ValueError):
    """The data or an argument has no PCA as given."""


class NoVarianceError(InputError):
    """Every row is the same."""


class FileFormatError(PrinaxError, ValueError):
    """A file is damaged, foreign, or from a newer release."""


class ConvergenceError(PrinaxError, RuntimeError):
    """A solver could not reach the accuracy contract."""


class MemoryLimitError(PrinaxError, MemoryError):
    """The job cannot fit in the memory that it may use."""


class MissingExtraError(PrinaxError, ImportError):
    """An optional library is not installed."""
