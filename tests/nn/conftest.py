"""A fixture for the tests of users' networks."""

from unittest import mock

import pytest

from graphsched.core.registry.plugins import REGISTERED
from tests.nn.plugins import DEFINITIONS


@pytest.fixture
def documented():
    """Register "hgt", "gps" and "attention" for one test, and forget whatever else it registers."""
    names = {"__name__": "mynetworks"}
    with mock.patch.dict(REGISTERED.encoders), mock.patch.dict(REGISTERED.heads):
        for code in DEFINITIONS:
            exec(code, names)
        yield names
