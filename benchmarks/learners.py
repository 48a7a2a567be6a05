"""PPO and MADDPG, each trained for a few minutes on generated instances, and then run on a real one."""

import argparse
import tempfile
from pathlib import Path

from common import data_folder, print_markdown
from edge_quality import baseline_age, policy_age

import graphsched
from graphsched.nn.model import LATEST, read_model

RUNS = (("pricing", "ppo", 3), ("pricing", "maddpg", 3), ("edge", "maddpg", 5))


def on_sioux_falls(model: object) -> list[str]:
    path = data_folder("pricing") / "tntp/SiouxFalls/SiouxFalls_net.tntp"
    market = graphsched.read("pricing", path, stations="5,12,14,18", time_unit=36)
    found = graphsched.compare("pricing", market, methods=["policy", "markup"], model=model).results
    return [f"{found['policy'].objective:.4f} on Sioux Falls", f"`markup` {found['markup'].objective:.3f}"]


def on_a_fleet(model: object) -> list[str]:
    scenario = graphsched.read("edge", data_folder("edge") / "scenarios/medium_40x4.toml")
    ages = policy_age(scenario, model, 20), baseline_age(scenario, "expected-completion", 20)
    return [f"An average age of {ages[0]:.2f} on medium_40x4", f"`expected-completion` {ages[1]:.2f}"]


def row(problem: str, algorithm: str, minutes: float) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        model = graphsched.train(problem, out=folder, algorithm=algorithm, minutes=minutes)
        cpu_s = read_model(Path(folder, LATEST))[1]["cpu_seconds"]
    test = on_sioux_falls if problem == "pricing" else on_a_fleet
    return [f"`{problem}`", f"`{algorithm}`", f"{minutes:g}", f"{cpu_s / 60:.1f}", *test(model)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=1.0, help="of the usual minutes")
    share = parser.parse_args().share
    rows = (row(problem, algorithm, share * minutes) for problem, algorithm, minutes in RUNS)
    print_markdown(["Problem", "Algorithm", "Minutes", "CPU minutes", "Result", "Beside"], rows)
