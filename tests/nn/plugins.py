"""The encoders and the head of docs/networks.md, and a small training run."""

import re
from pathlib import Path

import graphsched

PAGE = (Path(__file__).parents[2] / "docs" / "networks.md").read_text()
*DEFINITIONS, USAGE = re.findall(r"(?ms)^```py\n(.*?)^```", PAGE)
STUDY, ENTRY_POINTS = re.findall(r"(?ms)^```toml\n(.*?)^```", PAGE)
SIZES = {
    "workflow": "6x2",
    "edge": "3x2",
    "pricing": "2x2",
    "timetable": "6x3",
    "jobshop": "3x3",
    "relay": "3x2",
}
PROBLEMS_AND_TIERS = [(name, tier) for name in SIZES if name != "relay" for tier in ("expert", "raw")]


def train_briefly(problem, out, network, updates=1, algorithm="ppo", **settings):
    """Train a narrow network on two small instances an update, and keep the last weights."""
    learner = {"instances": 2, "repeats": 2}
    if algorithm == "maddpg":
        table = {"ddpg": learner | {"steps": 2}}
    else:
        table = {algorithm: learner | {"minibatches": 2, "decay": "none"}}
    if problem == "edge":
        settings["generator"] = {"length": 5}
    return graphsched.train(
        problem,
        out=out,
        updates=updates,
        algorithm=algorithm,
        sizes=[SIZES[problem]],
        network={"width": 8, "head_width": 8, "depth": 1} | network,
        validation={"instances": 1, "keep": "last"},
        **table,
        **settings,
    )
