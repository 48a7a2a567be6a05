from unittest import mock

import pytest

from graphsched.core import register
from graphsched.core.registry.plugins import REGISTERED
from tests.rl.arms import ARMS


@pytest.fixture
def arms():
    """The name of the toy problem, which is registered for one test. Learners that it registers go too."""
    with mock.patch.dict(REGISTERED.problems), mock.patch.dict(REGISTERED.learners):
        register(ARMS)
        yield ARMS.name
