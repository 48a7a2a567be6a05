"""Small games with closed forms, and evaluators that misbehave. Worker processes import this too."""

import os
import signal
import time
from pathlib import Path

import numpy as np

from benchmarks.known_games import box, linear_bertrand

DUOPOLY = box(2, 2, 0.0, 5.0)
A, B, G, C = np.array([[8.0, 11.0], [9.0, 6.0]]), np.array([2.0, 2.5]), 0.8, np.array([0.5, 1.0])
NASH = np.linalg.solve(np.diag(2 * B) - G * (1 - np.eye(2)), A + (B * C)[:, None])


def duopoly(prices):
    return linear_bertrand(prices, A, B, G, C)


def true_exploitability(prices):
    """Each payoff is a parabola in each own price, so the best response is its top."""
    prices = np.array(prices)
    gains = []
    for i in range(2):
        best = prices.copy()
        best[i] = np.clip(((A[i] + G * prices[1 - i]) / B[i] + C[i]) / 2, 0, 5)
        gains.append(duopoly(best)[i] - duopoly(prices)[i])
    return sum(gains) / np.abs(duopoly(np.full((2, 2), 2.5))).sum()


def note_call(prices):
    """Append the prices to the file that the test names, and return the number of this call."""
    with Path(os.environ["CALLS"]).open("ab") as file:
        file.write(prices.tobytes())
        file.flush()
        return file.tell() // prices.nbytes


def calls_in(path):
    return np.frombuffer(Path(path).read_bytes()).reshape(-1, 2, 2)


def counted(prices):
    note_call(prices)
    print("chatter that must stay out of --json")
    return duopoly(prices)


def uneven(prices):
    time.sleep(np.random.default_rng().choice([0, 0.001, 0.02]))
    return duopoly(prices)


def crashes(prices):
    """Its worker is killed in the 7th call, and it raises in the 15th."""
    call = note_call(prices)
    if call == 7:
        os.kill(os.getpid(), signal.SIGKILL)
    if call == 15:
        raise RuntimeError("the licence server is busy")
    return duopoly(prices)


def hangs_once(prices):
    if note_call(prices) == 2:
        time.sleep(600)
    return duopoly(prices)


def kills_the_trainer(prices):
    if note_call(prices) == int(os.environ.get("FATAL_CALL", 0)):
        os.kill(os.getppid(), signal.SIGKILL)
    return duopoly(prices)
