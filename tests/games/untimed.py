"""A fixture that keeps the checks of games from depending on the machine's speed."""

import pytest


@pytest.fixture(autouse=True)
def untimed_checks(monkeypatch):
    """Checks have a minute by default, in which a busy machine does less. Import this to lift that limit."""
    monkeypatch.setattr("graphsched.games.exploitability._DEFAULT_BUDGET_S", 1e6)
