"""A duopoly whose equilibrium has a closed form, and evaluators of it that misbehave.

Worker processes import this module too. Evaluators that count their calls do so in the file that the `calls`
fixture names in the environment variable CALLS, so that all processes share one count.
"""

import os
import signal
import time
from pathlib import Path

import numpy as np

from benchmarks.known_games import black_box_game, linear_bertrand

MAX_PRICE = 5.0
DUOPOLY = black_box_game(stations=2, periods=2, low=0.0, high=MAX_PRICE)
MID_PRICES = np.full((2, 2), MAX_PRICE / 2)

# demand[i, t] = INTERCEPT[i, t] - OWN_SLOPE[i] * price[i, t] + CROSS_SLOPE * price[the other station, t]
INTERCEPT = np.array([[8.0, 11.0], [9.0, 6.0]])
OWN_SLOPE = np.array([2.0, 2.5])
CROSS_SLOPE = 0.8
COST = np.array([0.5, 1.0])
NASH_PRICES = np.linalg.solve(
    np.diag(2 * OWN_SLOPE) - CROSS_SLOPE * (1 - np.eye(2)), INTERCEPT + (OWN_SLOPE * COST)[:, None]
)
"""The solution of both stations' first-order conditions."""


def duopoly(prices):
    return linear_bertrand(prices, INTERCEPT, OWN_SLOPE, CROSS_SLOPE, COST)


def true_exploitability(prices):
    """Each payoff is a parabola in each of the station's own prices, so the best response is its top."""
    prices = np.array(prices)
    gains = []
    for station, rival in ((0, 1), (1, 0)):
        zero_demand_price = (INTERCEPT[station] + CROSS_SLOPE * prices[rival]) / OWN_SLOPE[station]
        deviated = prices.copy()
        deviated[station] = np.clip((zero_demand_price + COST[station]) / 2, 0, MAX_PRICE)
        gains.append(duopoly(deviated)[station] - duopoly(prices)[station])
    return sum(gains) / np.abs(duopoly(MID_PRICES)).sum()


def log_call(prices):
    """Append the prices to the file of calls, and return the number of this call, from 1."""
    with Path(os.environ["CALLS"]).open("ab") as file:
        file.write(prices.tobytes())
        file.flush()
        return file.tell() // prices.nbytes


def logged_calls(path):
    """Return the prices [calls, stations, periods] in a file of calls."""
    return np.frombuffer(Path(path).read_bytes()).reshape(-1, 2, 2)


def prints(prices):
    log_call(prices)
    print("a message that must stay out of --json")
    return duopoly(prices)


def takes_random_time(prices):
    time.sleep(np.random.default_rng().choice([0, 0.001, 0.02]))
    return duopoly(prices)


def fails_twice(prices):
    """Kill its own worker in the 7th call, and raise in the 15th."""
    call = log_call(prices)
    if call == 7:
        os.kill(os.getpid(), signal.SIGKILL)
    if call == 15:
        raise RuntimeError("the licence server is busy")
    return duopoly(prices)


def hangs_once(prices):
    if log_call(prices) == 2:
        time.sleep(600)
    return duopoly(prices)


def kills_the_trainer(prices):
    """Kill the worker's parent process in the call that the environment variable FATAL_CALL names."""
    if log_call(prices) == int(os.environ.get("FATAL_CALL", 0)):
        os.kill(os.getppid(), signal.SIGKILL)
    return duopoly(prices)


def never_answers(prices):
    """Answer 10 calls. Then leave a file named by the process id beside the file of calls, and hang."""
    if log_call(prices) > 10:
        Path(os.environ["CALLS"]).with_name(f"{os.getpid()}.pid").touch()
        time.sleep(600)
    return duopoly(prices)


def with_fresh_noise(prices):
    return duopoly(prices) + np.random.default_rng().normal(size=2)
