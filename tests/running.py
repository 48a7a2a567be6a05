"""The command line, run in this process."""

import pytest

from graphsched.cli import main


def run(*words):
    """Returns the exit status."""
    with pytest.raises(SystemExit) as end:
        main([str(word) for word in words])
    return end.value.code
