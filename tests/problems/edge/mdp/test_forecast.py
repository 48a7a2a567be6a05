"""The forecast of a server's batches."""

from types import SimpleNamespace

import numpy as np
import pytest

from graphsched.core import Actions
from graphsched.problems.edge.mdp import lines
from graphsched.problems.edge.mdp.candidates import write_candidates
from graphsched.problems.edge.mdp.env import EnvSettings, VectorEnv
from graphsched.problems.edge.mdp.forecast import batches
from graphsched.problems.edge.mdp.forecast.batches import NOWHERE, ForecastOptions, forecast_server
from graphsched.problems.edge.mdp.forecast.moments import (
    remaining_time,
    start_moments,
    tabulated_start_moments,
)
from graphsched.problems.edge.mdp.state import WAIT, State
from tests.problems.edge.cases import scenario


def test_the_forecast_of_a_running_batch_is_its_conditional_mean_and_variance():
    times = 4 * np.random.default_rng(0).lognormal(-(0.3**2) / 2, 0.3, 2_000_000)
    for elapsed in (0.0, 3.0, 6.0):
        left = times[times > elapsed] - elapsed
        assert remaining_time(4.0, elapsed, 0.3) == pytest.approx((left.mean(), left.var()), rel=0.02)


def test_the_table_gives_the_moments_of_a_start():
    for arrival in [*np.random.default_rng(0).uniform(0, 20, 500), 2, 2 + 1e-14, 10, 18 - 1e-14, 18]:
        exact = start_moments(10.0, 4.0, arrival)[:2]
        assert tabulated_start_moments(10.0, 4.0, arrival) == pytest.approx(exact, abs=1e-9)


def as_objects(table):
    """A copy of a table on which the kernels' functions run quickly as plain Python."""
    if not (names := table.dtype.names):
        return table.tolist()
    return [SimpleNamespace(**dict(zip(names, row, strict=True))) for row in table.tolist()]


def python_state(env):
    return State(*map(as_objects, env._state._replace(events=np.empty(0), tasks=np.empty(0))))


def crowded_episode(announce, steps, max_queue=200, **keys):
    """Yield an environment with about 100 users in each line, after each of some random steps."""
    keys = {"max_wait": 400, "start_spread": 10, "horizon": 10_000, **keys}
    instance = scenario(200, [2.1, 2.7, 3.2], [2.3, 2.5], server={"max_queue": max_queue}, **keys)
    rng = np.random.default_rng(0)
    env = VectorEnv([instance], 1, rng, EnvSettings(announce=announce), for_learning=False)
    for _ in range(steps):
        (decisions,) = env.observe()
        count = len(decisions.nodes)
        # Most users arrive about on time, and a few push into the middle of a line.
        values = rng.normal(0, 3 if rng.random() < 0.1 else 0.1, count).astype(np.float32)
        env.step([Actions(rng.integers(count, size=1), values)])
        yield env


@pytest.mark.parametrize(
    ("announce", "keys"),
    [
        (True, {"service_noise": 0.03}),
        (True, {"service_noise": 0.3}),
        (True, {"service_noise": 0}),
        (True, {"service_noise": 0.03, "max_wait": 15}),  # The lines are mostly queues.
        (True, {"service_noise": 0.03, "max_queue": 3}),  # Users are blocked, and leave their lines.
        (False, {"service_noise": 0.03, "max_wait": 15}),
    ],
)
def test_kept_forecasts_give_the_features_of_a_plain_roll_forward(announce, keys, monkeypatch):
    for step, env in enumerate(crowded_episode(announce, steps=1500, **keys)):
        if step % 11 == 0:
            state, features = python_state(env), env.observe()[0].features
            expected, candidates = np.empty_like(features), as_objects(env._observation.candidates)
            with monkeypatch.context() as patch:
                patch.setattr(batches, "_LONG_STRETCH", NOWHERE)
                assert write_candidates(state, state.episodes[0], candidates, expected) == len(features)
            np.testing.assert_allclose(features, expected, atol=2e-6)
    assert env._state.servers["stretches_made"].sum() > 20


def test_a_kept_forecast_serves_again_until_its_line_changes():
    *_, env = crowded_episode(announce=True, steps=200, service_noise=0.03)
    made = env._state.servers["stretches_made"].sum()
    env.show(env._state)
    assert env._state.servers["stretches_made"].sum() == made > 0


def test_a_newcomer_is_forecast_as_if_it_had_announced_itself():
    rng = np.random.default_rng(1)
    for step, env in enumerate(crowded_episode(announce=True, steps=900, service_noise=0.1)):
        if step % 15 == 0 and env._state.episodes["role"][0] == WAIT:
            state = python_state(env)
            episode, server = state.episodes[0], state.servers[0]
            user_row, user = episode.agent_row, state.users[episode.agent_row]
            user.task_time = episode.now + rng.choice([0, rng.uniform(0, 150)])
            position = lines.position_in_line(state, server, user.task_time)
            options = ForecastOptions(0.1, False, user_row, np.nan, position, keeps_stretches=True)
            counted_in = forecast_server(state, episode, server, options)
            lines.announce(state, user_row, 0)
            plain = options._replace(newcomer_position=NOWHERE, keeps_stretches=False)
            announced = forecast_server(state, episode, server, plain)
            for field in ("cost", "fill_credit", "finish", "finish_std", "last_batch", "watched_batch"):
                assert getattr(counted_in, field) == pytest.approx(getattr(announced, field), abs=1e-5)
