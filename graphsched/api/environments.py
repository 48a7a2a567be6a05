"""Make a Gymnasium environment."""


def make_env() -> None:
    raise NotImplementedError
