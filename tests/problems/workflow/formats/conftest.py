import warnings

import pytest

import graphsched

ONE_VM = """hosts = [{name = "h", mips = 1000, idle_watts = 0, peak_watts = 1000, carbon = 100}]
vms = [{name = "v", host = "h", mips = 1000}]"""


@pytest.fixture
def one_vm(write):
    """A cluster file whose only VM runs at the reference speed, so that a duration equals its runtime."""
    return write("one-vm.toml", ONE_VM)


@pytest.fixture
def read_with_warnings(write, one_vm):
    """A function that reads a text as a workflow, and also returns the text of each warning."""

    def read(text):
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            workflow = graphsched.read("workflow", write("input", text), cluster=one_vm).workflow
        return workflow, [str(each.message) for each in said]

    return read
