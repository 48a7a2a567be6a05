import pytest

from tests.problems.workflow.execution.running import CLUSTER, TASKS


@pytest.fixture
def tasks(write):
    return write("tasks.csv", TASKS)


@pytest.fixture
def cluster(write):
    return write("cluster.toml", CLUSTER)
