"""The package's own errors. Bad arguments raise ValueError or TypeError, as in NumPy."""

import numpy as np


class Error(Exception):
    """The base of einloom's own errors."""


class OutOfMemoryError(Error, MemoryError):
    """The machine or `memory_limit` allows less than `bytes_needed`. `out` is untouched."""

    def __init__(self, message: str, bytes_needed: int) -> None:
        super().__init__(message, bytes_needed)
        self.bytes_needed = bytes_needed

    def __str__(self) -> str:
        return str(self.args[0])


class LimitError(Error, ValueError):
    """A rank or size is past a documented limit."""


class UnavailableError(Error, RuntimeError):
    """A runtime can't start here."""


class DeviceError(Error, RuntimeError):
    """A GPU's driver, compiler or BLAS has failed."""


class StateError(Error, RuntimeError):
    """Calls were made in the wrong order."""


class FileError(Error, OSError):
    """A file can't be read or written."""


class FormatError(Error, ValueError):
    """A file's content is damaged, or too new."""


class CancelledError(Error):
    """A progress function returned False."""


class LinAlgError(Error, np.linalg.LinAlgError):
    """A matrix is singular, indefinite or not finite, or a loss depends on arbitrary phases."""
