"""Pass the planner's and graphsched's messages on to Snakemake's log."""

import contextlib
import logging
import warnings
from collections.abc import Iterator

from snakemake_interface_common.exceptions import ApiError

import graphsched


class Messages(logging.Handler):
    """Writes to Snakemake's logger. A run makes many plans, so each subject is warned of only once."""

    def __init__(self, logger: logging.Logger) -> None:
        super().__init__()
        self._logger = logger
        self._warned: set[str] = set()

    def note(self, message: str) -> None:
        """Log something that needs no action."""
        self._logger.info(f"graphsched: {message}")

    def warn(self, subject: str, message: str) -> None:
        """Log a warning, unless there has been one on that subject."""
        if subject not in self._warned:
            self._warned.add(subject)
            self._logger.warning(f"graphsched: {message}")

    def emit(self, record: logging.LogRecord) -> None:
        """Pass on one of graphsched's notes."""
        self.note(record.getMessage())

    @contextlib.contextmanager
    def from_graphsched(self) -> Iterator[None]:
        """Log graphsched's notes and warnings while the block runs, and raise its errors as Snakemake's."""
        source = logging.getLogger("graphsched")
        level = source.level
        source.addHandler(self)
        source.setLevel(logging.INFO)
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", graphsched.InputWarning)
                yield
        except graphsched.InputError as error:
            raise ApiError(f"graphsched: {error}") from None
        finally:
            source.removeHandler(self)
            source.setLevel(level)
        for warning in caught:
            self.warn(str(warning.message), str(warning.message))
