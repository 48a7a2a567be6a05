"""Evaluate methods on many instances."""


def evaluate() -> None:
    raise NotImplementedError
