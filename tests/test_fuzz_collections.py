"""Damaged copies of the public collections' formats raise an InputError, or no error at all."""

import json

import pytest

import graphsched
from tests.problems.jobshop.formats.test_instances import FLEXIBLE_ROUTES
from tests.problems.jobshop.formats.test_recognition import PLAIN, json_shop
from tests.problems.pricing.formats.tntp.test_links import NAMES, NO_LENGTH, ROAD
from tests.problems.workflow.formats.pegasus.test_pegasus import FORK_DAX, FORK_YAML
from tests.problems.workflow.formats.test_saga import INSTANCE, PAIR
from tests.test_fuzz import fuzz

FILES = {
    "dax3.xml": ("workflow", FORK_DAX),
    "pegasus.yml": ("workflow", FORK_YAML),
    "saga.json": ("workflow", json.dumps(INSTANCE)),
    "saga-dataset.json": ("workflow", json.dumps({"pairs": [PAIR]})),
    "shop.json": ("jobshop", json_shop(FLEXIBLE_ROUTES)),
    "slim.jsp": ("jobshop", PLAIN + "14\n0 4\n3 2\n1 5\n"),
    "X_net.tntp": ("pricing", "<END OF METADATA>\n" + NAMES + NO_LENGTH + ROAD),
}


@pytest.mark.parametrize("name", FILES)
def test_instances(name, write):
    problem, text = FILES[name]
    path = write(name, text)
    write("X_trips.tntp", "Origin 1\n2 : 100;")
    fuzz(path, lambda: graphsched.read(problem, path))
