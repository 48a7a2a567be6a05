import json

import pytest


@pytest.fixture(scope="session")
def data(all_data):
    return all_data / "edge"


@pytest.fixture(scope="session")
def known(data):
    return json.loads((data / "known_values.json").read_text())
