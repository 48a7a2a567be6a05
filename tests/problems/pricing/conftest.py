from tests.games.untimed import untimed_checks  # noqa: F401
