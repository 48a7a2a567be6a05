import warnings

import pytest

import graphsched
from graphsched.core import bundled


@pytest.fixture
def read(write):
    """A function that reads a text on a cluster with cores. An option that is a text becomes a file too.

    It returns each task's (runtime, cores, memory) by id, the edges as pairs of ids, and the warnings.
    """

    def read(text, **options):
        files = {
            key: write(key, value) if isinstance(value, str) else value for key, value in options.items()
        }
        cluster = bundled("datasets", "examples", "workflow", "cores.toml")
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            instance = graphsched.read("workflow", write("input", text), cluster=cluster, **files)
        workflow = instance.workflow
        figures = zip(
            (workflow.work_mi / 1000).round(6), instance.task_cores, workflow.memory_mb, strict=True
        )
        edges = {(workflow.ids[parent], workflow.ids[child]) for parent, child in workflow.edges}
        return dict(zip(workflow.ids, figures, strict=True)), edges, [str(each.message) for each in said]

    return read
