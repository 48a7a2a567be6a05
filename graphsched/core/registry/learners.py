"""Register learners, and look them up by name."""


def register_learner() -> None:
    raise NotImplementedError
